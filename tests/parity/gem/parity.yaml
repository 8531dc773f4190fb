debian: true
salt3006: true
packages: [ruby]
paths: [/var/lib/gems, /root/.gemrc]
also: [changes, comment]
differences:
  - at: '*: state unknown: comment'
    reason: The comment is gem's reason, without a traceback.
  - at: '*: state file:///missing/: comment'
    reason: The comment is gem's reason, without a traceback.
  - at: '*: state no-program: comment'
    reason: The comment is the reason, without a traceback.
  - at: '*: state file:///srv/main/: comment'
    reason: Likewise.
