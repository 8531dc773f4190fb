# When an identifier stands twice in a crontab, cron.present leaves one job, with the new command.
converged
[ "$(crontab -u cron3 -l | grep -v '^#')" = '0 1 * * * report --new' ]
