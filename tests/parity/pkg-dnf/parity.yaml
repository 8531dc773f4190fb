debian: true
packages: [createrepo-c, dnf, rpm]
paths: [/etc/yum.repos.d, /usr/share/demo]
