# Things to remove or change, on a machine whose settings and package database cannot be written.
printf '192.0.2.3\tgone\n' >>/etc/hosts
echo 'old: root' >/etc/aliases
echo 'deb http://localhost/old stable main' >/etc/apt/sources.list.d/old.list
printf '[main]\nkey = value\n' >/etc/app.ini
useradd leaving
groupadd gone
echo 'sed hold' | dpkg --set-selections
# Salt would ask it, although no systemd runs here.
rm -f /usr/bin/timedatectl
for folder in /etc /var/lib/dpkg; do mount --bind -o ro $folder $folder; done
