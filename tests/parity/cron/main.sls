/bin/plain > /dev/null 2>&1: cron.present
timed:
  cron.present: [name: /bin/timed A=1, minute: '*/5', hour: 3, daymonth: 1, month: JAN, dayweek: 1-5, identifier: timed]
commented:
  cron.present: [name: /bin/off, commented: true, comment: "two\nlines"]
special:
  cron.present: [name: /bin/daily, special: '@daily', comment: why]
new-command:
  cron.present: [name: /bin/backup --new, user: ann, identifier: backup, minute: 0, hour: 2]
takes-unnamed:
  cron.present: [name: /bin/unnamed, user: ann, minute: 0, hour: 3]
random-stays:
  cron.present: [name: /bin/spread, user: ann, identifier: spread, minute: random, hour: 3]
bad-minute:
  cron.present: [name: /bin/never, minute: 77]
no-such-user:
  cron.present: [name: /bin/never, user: nosuchuser]
by-identifier:
  cron.absent: [name: anything, user: ann, identifier: obsolete]
absent-special:
  cron.absent: [name: /bin/at-boot, user: ann, special: '@reboot']
never-there:
  cron.absent: [name: /bin/none, user: ann]
MAILTO:
  cron.env_present: [user: ann, value: ann@example.com]
PATH:
  cron.env_present: [value: '/usr/bin:/bin']
env-no-such-user:
  cron.env_present: [name: A, value: b, user: nosuchuser]
OLD:
  cron.env_absent: [user: ann]
NEVER:
  cron.env_absent: [user: ann]
whole:
  cron.file: [name: 'salt://bob.tab', user: bob, template: jinja, context: {minute: 9}]
whole-missing:
  cron.file: [name: 'salt://missing.tab', user: cat]
absent-no-such-user:
  cron.absent: [name: /bin/never, user: nosuchuser]
env-absent-no-such-user:
  cron.env_absent: [name: A, user: nosuchuser]
