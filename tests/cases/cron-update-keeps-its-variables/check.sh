# A job whose time changes stays where it was, so that the same MAILTO holds for it.
converged
[ "$(crontab -u cron6 -l | grep -v '^#' | tr '\n' '|')" = 'MAILTO=ops@example.test|0 2 * * * backup|MAILTO=""|*/5 * * * * noisy|' ]
