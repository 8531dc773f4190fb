debian: true
packages: [createrepo-c, dnf, dnf-plugins-core, rpm]
paths: [/etc/yum.repos.d, /usr/share/demo]
differences:
  - at: 'calls: call pkg.modified *: failed'
    reason: Finding a modified file is no failure.
