debian: true
paths: [/etc/rc2.d]
also: [changes, comment]
