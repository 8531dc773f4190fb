debian: true
also: [changes, comment]
# Backups of the account files depend on how many commands made the change.
ignore: ['/etc/*-', '/var/log/*']
differences:
  - at: 'first: state homeless: *'
    reason: Making a missing home folder is reported as a change.
  - at: 'calls: call user.rename *: value'
    reason: A rename that worked returns True.
