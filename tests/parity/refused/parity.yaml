debian: true
packages: [locales, tzdata]
paths: [/etc, /var/lib/dpkg]
differences:
  - at: 'dry: state tar: result'
    reason: A dry run that would hold a package is pending.
  - at: 'dry: state sed: result'
    reason: Likewise, to release one.
