# The README's commands predict the demo tree, show a state's manual, and join a master.
dpkg --install saltern_*.deb
cp -R examples/demo/states /srv/salt
cp -R examples/demo/pillar /srv/pillar
mkdir /etc/salt
echo 'shop_folder: /srv/shop' >/etc/salt/grains
start_master 'auto_accept: true'

sh -e readme-commands >output &
commands=$!
eventually answers_the_master web01
kill "$(pgrep --parent $commands)"
wait $commands

grep 'Failed: *0' output
grep 'file.managed:' output
test ! -e /srv/shop
