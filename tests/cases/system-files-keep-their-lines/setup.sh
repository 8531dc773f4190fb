printf '# caf\351\r\n\r\n127.0.0.1  localhost\r\n::1  ip6-localhost\r\n127.0.0.1  again\r\n' >hosts
printf '\357\273\277[a]\r\nx=1\r\nx=2\r\n\r\n\r\n; about b\r\n[b]\r\n  y=1\r\n' >settings.ini
printf '\nnot a key\n@revoked old.example ssh-rsa AAAA\nold.example ssh-rsa AAAA\n' >known_hosts
