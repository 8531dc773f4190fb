debian: true
systemd: true
packages: [apache2, mariadb-server, postgresql, redis-server]
paths: [/etc/apache2]
python: true
also: [changes, comment]
