# salt-cloud deploys the example's profile over SSH, and the minion answers with the key that it was given.
serve_packages
allow_login
start_master
install -D -t /etc/master/cloud.deploy.d bootstrap-saltern.sh
install -D -t /etc/master/cloud.profiles.d examples/provisioning/cloud.profiles.conf
echo 'minion: {master: salt.example.org}' >/etc/master/cloud
echo 'my-provider: {driver: saltify, ssh_host: 127.0.0.1, ssh_username: login, key_filename: /root/key, sudo: true}' \
    >/etc/master/cloud.providers

"$SALT/salt-cloud" -c /etc/master --profile web shop01
eventually answers_the_master shop01
test -z "$(find /etc/salt ! -user root -o -name minion.pem -perm /077)"
