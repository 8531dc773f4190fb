debian: true
packages: [acl]
paths: [/etc]
also: [comment, changes]
differences:
  - at: '*: state /mnt/grown: *'
    reason: Salt misses a change of size.
  - at: 'dry: state /mnt/watched: *'
    reason: Salt remounts in a dry run.
  - at: '*: state acl-*absent: *'
    reason: Salt reports no changes when it removes an entry.
