# A running service that is enabled in the same run as its watched file changes is restarted too.
state "$FIRST" case-svc '.result == true'
ls /etc/rc2.d/S*case-svc
[ "$(cat loaded)" = new ]
