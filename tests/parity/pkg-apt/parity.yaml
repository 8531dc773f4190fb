debian: true
paths: [/etc, /usr/share/demo, /var/lib/dpkg/status]
also: [changes, comment]
differences:
  - at: 'dry: state hold-*: result'
    reason: A dry run that would hold or release a package is pending.
  - at: 'dry: state release-*: result'
    reason: A dry run that would hold or release a package is pending.
  - at: 'dry: state ranged: changes'
    reason: A dry run names the version that a comparison chooses.
