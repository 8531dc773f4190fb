# cron.absent finds an @reboot job by its identifier, and makes no crontab for a user who has none.
converged
[ ! -e /var/spool/cron/crontabs/cron5 ]
crontab -u cron4 -l > tab
lacks agent tab
