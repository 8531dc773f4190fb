# An edit of a hosts, INI or known_hosts file keeps its encoding, line ends and unrelated lines.
[ "$FIRST_RC$SECOND_RC" = 00 ]
jq -e '.local | all(.[]; .changes == {})' "$SECOND"
printf '# caf\351\r\n\r\n127.0.0.1  localhost\r\n::1  ip6-localhost\r\n127.0.0.1  again\r\n192.0.2.1\t\tdb\r\n' | cmp - hosts
printf '\357\273\277[a]\r\nx=1\r\nx=2\r\nz = one\r\n  two\r\n\r\n\r\n; about b\r\n[b]\r\n  y=1\r\n  w = 2\r\n\r\n[c]\r\n' | cmp - settings.ini
printf '\nnot a key\n@revoked old.example ssh-rsa AAAA\n' | cmp - known_hosts
