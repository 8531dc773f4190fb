rm -f /bin/systemctl /usr/bin/systemctl
# Salt asks for the runlevel, which a chroot does not have.
printf '#!/bin/sh\necho unknown\n' >/usr/local/bin/runlevel
chmod 755 /usr/local/bin/runlevel
for name in starts stops watched; do
    cat >"/etc/init.d/$name" <<SCRIPT
#!/bin/sh
### BEGIN INIT INFO
# Provides: $name
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case \$1 in
status) test -e $PWD/$name.up ;;
stop) rm -f $PWD/$name.up ;;
*) echo \$1 >>$PWD/$name.up ;;
esac
SCRIPT
    chmod 755 "/etc/init.d/$name"
done
update-rc.d stops defaults
touch stops.up watched.up
# Salt enables a script through insserv, which wants the rest of a SysV boot.
ln -s /bin/true /usr/local/bin/insserv
update-rc.d starts defaults-disabled
