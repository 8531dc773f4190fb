useradd -m cron3
{
  echo '# Lines below here are managed by Salt, do not edit'
  for _ in 1 2; do printf '%s\n' '# SALT_CRON_IDENTIFIER:report' '0 1 * * * report --old'; done
} | crontab -u cron3 -
