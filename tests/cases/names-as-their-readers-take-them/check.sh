# An edit finds its entry under each spelling that the file's reader takes for the same.
converged
printf '192.0.2.2\t\tc\t\t# mine\n' | cmp - hosts
printf '%s\n' 'root: new' 'twice: b' 'pipe: "|/bin/post #ops"' | cmp - aliases
python3 -c 'import configparser
file = configparser.ConfigParser()
file.read("python.ini")
assert [dict(file["a"]), dict(file["b"])] == [{"host": "new", "url": "u"}, {}]'
[ "$(git config -f gitconfig --list)" = remote.o.url=x ]
printf '%s\n' '[ global ]' '  workgroup = NEW' '  fruit: aapl = no' | cmp - smb.conf
[ "$(cat sysctl.conf)" = 'vm.swappiness = 60' ]
