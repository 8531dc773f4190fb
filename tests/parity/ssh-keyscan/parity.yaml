# This root has a network of its own, so the only server in reach is its sshd.
debian: true
systemd: true
packages: [openssh-server]
paths: [/root/.ssh]
also: [comment, changes]
