debian: true
systemd: true
paths: [/etc/systemd/system]
also: [changes, comment]
