# A booted root has a network namespace, and so tables, of its own.
debian: true
systemd: true
packages: [iptables]
paths: [/etc/iptables, /srv]
ignore_contents: ['*.saved', '/etc/iptables/*']
also: [comment]
differences:
  - at: '*: state bad-*: comment'
    reason: The comment has iptables' own reason.
  - at: '*: state used: comment'
    reason: A chain that cannot go is refused before it is emptied.
  - at: '*: file /srv/used: contents'
    reason: A chain that cannot go keeps its rules.
  - at: "calls: call iptables.check *-j DROP': failed"
    reason: False is an answer, not a failure.
