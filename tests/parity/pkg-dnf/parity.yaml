debian: true
packages: [createrepo-c, dnf, dnf-plugins-core, rpm]
paths: [/etc/yum.repos.d, /usr/share/demo]
