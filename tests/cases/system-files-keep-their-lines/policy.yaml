# Whatever goes wrong, this machine's own /etc/hosts is out of reach.
write: [/tmp/**, /var/tmp/**]
