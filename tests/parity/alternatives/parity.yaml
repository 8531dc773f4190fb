debian: true
salt3006: true
paths: [/etc/alternatives, /usr/local, /var/lib/dpkg/alternatives]
also: [changes, comment]
differences:
  - at: '*: state missing-file: comment'
    reason: The comment also says how the program ended.
  - at: '*: state auto-unknown: *'
    reason: A group that does not exist is a failure.
  - at: 'calls: call alternatives.check_exists pair /usr/local/lib/t: value'
    reason: A path is compared whole.
