useradd -m cron4
useradd -m cron5
printf '%s\n' '# Lines below here are managed by Salt, do not edit' '# SALT_CRON_IDENTIFIER:agent' '@reboot agent' | crontab -u cron4 -
