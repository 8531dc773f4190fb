debian: true
packages: [cron]
paths: [/var/spool/cron]
# Each holds the time at which it was installed. calls.txt compares them.
ignore_contents: ['/var/spool/cron/crontabs/*']
also: [comment, changes]
differences:
  - at: 'dry: state absent-special: *'
    reason: A dry run finds a special job, as the real run does.
  - at: '*: state bad-minute: comment'
    reason: The crontab goes to the program's standard input, so its complaint names no temporary file.
  - at: 'dry: state whole: comment'
    reason: No blank line follows the diff.
  - at: 'first: state whole: changes'
    reason: Salt reports the owner of its temporary file too.
  - at: 'first: state whole: keys'
    reason: Likewise.
  - at: '*: state env-absent-no-such-user: *'
    reason: A user who does not exist has no variable to remove, as with cron.absent.
  - at: 'calls: call cron.raw_cron ann: value'
    reason: A job that changes stays in its place, where the same variables hold for it.
