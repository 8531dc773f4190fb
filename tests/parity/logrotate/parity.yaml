debian: true
packages: [gnupg, logrotate, net-tools]
paths: [/etc/logrotate.conf, /etc/logrotate.d]
also: [comment, changes]
