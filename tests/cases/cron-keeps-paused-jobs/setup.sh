crontab - <<'TAB'
# Lines below here are managed by Salt, do not edit
# SALT_CRON_IDENTIFIER:spaced

0 1 * * * old
# SALT_CRON_IDENTIFIER:paused
# 0 2 * * * paused
0 3 * * * mine
#0 4 * * * resting
# SALT_CRON_IDENTIFIER:gone
0 5 * * * gone
TAB
