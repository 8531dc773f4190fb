debian: true
packages: [gnupg, logrotate, net-tools]
paths: [/etc/hostname]
