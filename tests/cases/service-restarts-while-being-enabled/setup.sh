# With systemctl out of sight, the root counts as one with SysV init.
[ ! -e /usr/bin/systemctl ] || mv /usr/bin/systemctl /usr/bin/systemctl.hidden
rm -f /usr/sbin/runlevel
printf '#!/bin/sh\necho N 2\n' > /usr/sbin/runlevel
chmod 755 /usr/sbin/runlevel
cat > /etc/init.d/case-svc <<END
#!/bin/sh
### BEGIN INIT INFO
# Provides: case-svc
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case \$1 in
  status) test -e $PWD/loaded ;;
  start|restart) cp $PWD/conf $PWD/loaded ;;
  stop) rm -f $PWD/loaded ;;
esac
END
chmod 755 /etc/init.d/case-svc
update-rc.d -f case-svc remove
echo old > conf
echo old > loaded
