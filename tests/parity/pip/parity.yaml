debian: true
packages: [python3-venv]
paths: [/srv/seen]
also: [comment]
differences:
  - at: '*: state /proc/impossible: comment'
    reason: The comment says what failed.
  - at: 'first: state rising: keys'
    reason: An upgrade is a change.
  - at: 'second: state from-file: *'
    reason: A run that installs nothing is no change.
