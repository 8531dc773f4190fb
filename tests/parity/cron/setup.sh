useradd --create-home ann
useradd --create-home bob
useradd --create-home cat
crontab -u ann - <<'END'
# Ann's own
5	4 * * *	echo  own

# Lines below here are managed by Salt, do not edit
OLD=1
MAILTO=nobody
# keep me SALT_CRON_IDENTIFIER:backup
0 1 * * * /bin/backup --old
# SALT_CRON_IDENTIFIER:obsolete
0 2 * * * /bin/obsolete
0 3 * * * /bin/unnamed
# SALT_CRON_IDENTIFIER:spread
17 3 * * * /bin/spread
# SALT_CRON_IDENTIFIER:/bin/at-boot
@reboot /bin/at-boot
END
echo '0 0 * * * /bin/before' | crontab -u bob -
