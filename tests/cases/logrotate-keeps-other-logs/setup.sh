mkdir logrotate.d
printf '%s\n' compress 'compresscmd /bin/gzip' 'rotate 4' "include $PWD/logrotate.d" >logrotate.conf
cat >logrotate.d/system <<'END'
/var/log/mail.log
/var/log/syslog
{
	# A month.
	rotate 4
	postrotate
		echo ${1} }
	endscript
}
END
cp logrotate.d/system logrotate.d/system.dpkg-old
cp logrotate.d/system before
