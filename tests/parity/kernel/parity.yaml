debian: true
paths: [/etc, /srv]
also: [comment, changes]
differences:
  - at: 'first: state /srv/empty.img: changes'
    reason: Salt gives the new type as the old one.
  - at: '*: file /etc/*.bak: exists'
    reason: The journal has the old contents.
  - at: 'calls: file /etc/machine-info: contents'
    reason: The line has its end.
