#!/bin/sh
# A tenant manages the crontab of its own user, under an entry that names the program.
entry "functions: [cron.*, test.*, environ.*], commands: ['*'], write: [/home/app/**]"
denied state.single cron.present /bin/true user=app
says "add 'crontab **' to tenants.app.commands"

entry "functions: [cron.*, test.*, environ.*], commands: ['crontab **'], environment: [PATH], write: [/home/app/**]"
for user in root daemon; do
    denied state.single cron.present /bin/true user=$user
    denied cron.raw_cron $user
    says 'give the state user: app'
done

converges <<'END'
/bin/true: {cron.present: [user: app, minute: 5]}
MAILTO: {cron.env_present: [user: app, value: app]}
END
crontab -u app -l | grep -qx '5 \* \* \* \* /bin/true'
test "$(ls /var/spool/cron/crontabs)" = app

# A rollback reaches the table. The host finds the program, whatever the tenant's PATH.
install -m 755 /bin/false /home/app/crontab
cat >/srv/app-states/main.sls <<'END'
PATH: {environ.setenv: [value: '/home/app:/usr/bin']}
/bin/date: {cron.present: [user: app]}
broken: test.fail_without_changes
END
before=$(crontab -u app -l)
fails state.apply main atomic=True
says "added to app's crontab"
test "$(crontab -u app -l)" = "$before"
