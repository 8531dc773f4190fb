set -e
printf '%s\n' '192.0.2.1 Web1' '2001:DB8:0:0::1 six' '192.0.2.2 a b # mine' > hosts
printf '%s\n' 'MAILER-DAEMON: postmaster' 'Root: old' 'twice: a' 'twice: b' > aliases
printf '%s\n' '[a]' 'host: old' 'url: http://x/?a=b' 'gone: 1' '[b]' 'k = 1' > python.ini
printf '[core]\n\tautoCRLF = true\n[remote "o"]\n\turl = x\n' > gitconfig
printf '%s\n' '[ global ]' '  workgroup = OLD' '  fruit: aapl = yes' > smb.conf
printf '%s\n' 'vm/swappiness = 1' '-vm.swappiness = 2' > sysctl.conf
# A plain file stands in for the kernel's setting.
mount -t tmpfs tmpfs /proc/sys/vm
echo 60 > /proc/sys/vm/swappiness
