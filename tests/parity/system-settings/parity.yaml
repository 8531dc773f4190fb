debian: true
packages: [locales, tzdata]
paths: [/etc]
also: [comment, changes]
differences:
  - at: '*: state unknown-locale: comment'
    reason: The comment gives the reason.
  - at: '*: file /etc/*.bak: exists'
    reason: The journal has the old contents.
  - at: '*: file /etc/locale.gen: contents'
    reason: Salt adds a blank line.
