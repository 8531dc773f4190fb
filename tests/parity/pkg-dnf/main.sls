present: pkg.installed

several:
  pkg.installed:
    - pkgs: [app, pinned: 1.0-1, older: 1.0-1]

from-a-file:
  pkg.installed:
    - sources: [loose: salt://loose.rpm]

no-such-package: pkg.installed
stale: pkg.latest
gone: pkg.purged

Web Server:
  pkg.group_installed:
    - skip: [manual]

no-such-group: pkg.group_installed

extra:
  pkgrepo.managed:
    - humanname: More packages
    - baseurl: file:///srv/repo
    - gpgcheck: 0
    - disabled: true
    - comments: [Why it is here]

old: pkgrepo.absent
