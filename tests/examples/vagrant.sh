# Vagrant's Salt provisioner applies a tree by the example, to a new machine and then again.
allow_login
mkdir -p /vagrant/states
cp saltern_*.deb bootstrap-saltern.sh examples/provisioning/Vagrantfile /vagrant
install -D "$STATES/provider.rb" /root/.vagrant.d/Vagrantfile
cd /vagrant
sed -n 's/^#   //p' Vagrantfile >minion
echo "base: {'*': [motd]}" >states/top.sls
export VAGRANT_CHECKPOINT_DISABLE=1 VAGRANT_DEFAULT_PROVIDER=this_machine

for greeting in hello again; do
    echo "/srv/motd: {file.managed: [contents: $greeting]}" >states/motd.sls
    vagrant provision
    test "$(cat /srv/motd)" = $greeting
done
test "$(stat -c '%U %a' /etc/salt/minion)" = 'root 600'
