useradd -m cron6
crontab -u cron6 - <<'END'
# Lines below here are managed by Salt, do not edit
MAILTO=ops@example.test
# SALT_CRON_IDENTIFIER:backup
0 1 * * * backup
MAILTO=""
*/5 * * * * noisy
END
