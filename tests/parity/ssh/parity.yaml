debian: true
packages: [openssh-client]
paths: [/home, /etc/ssh]
also: [comment, changes]
differences:
  - at: 'dry: state invalid-key: *'
    reason: A dry run predicts the failure.
  - at: 'dry: state missing-source: *'
    reason: Likewise.
  - at: 'first: state host-new: changes'
    reason: A new entry is shown as it is written, with its fingerprint.
  - at: 'first: state host-port: changes'
    reason: Likewise.
  - at: 'first: state host-changed: changes'
    reason: Likewise.
  - at: 'first: state host-hashed-by-us: changes'
    reason: Likewise.
  - at: 'first: state host-gone: comment'
    reason: The comment names the file, in place of ssh-keygen's output.
  - at: '*: file plain.old: exists'
    reason: The journal has the old contents.
  - at: '*: state openssh-finds-it: changes'
    reason: They hold a process ID.
  - at: '*: state absent-missing-source: *'
    reason: Keys that were to be revoked may still be there, so it is a failure.
  - at: '*: file plain: contents'
    reason: A line that serves another host too stays for that one.
