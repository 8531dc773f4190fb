debian: true
packages: [debconf-utils, gpg]
paths: [/etc/apt, /var/cache/debconf/config.dat]
also: [comment]
