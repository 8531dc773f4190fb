# An edit changes one directive for one log, and no line that merely begins like it.
converged
printf '%s\n' 'compresscmd /bin/gzip' 'rotate 0' "include $PWD/logrotate.d" | cmp - logrotate.conf
{
  grep -v syslog before
  echo '/var/log/syslog {'
  sed '1,3d; s/rotate 4/rotate 7/' before
} | cmp - logrotate.d/system
cmp before logrotate.d/system.dpkg-old
