present: pkg.installed

at-its-version:
  pkg.installed:
    - name: present
    - version: 1.0-1

none:
  pkg.installed:
    - pkgs: []

several:
  pkg.installed:
    - install_recommends: false
    - pkgs:
      - app
      - present
      - pinned: 1.0-1
      - foreign:i386

ranged:
  pkg.installed:
    - version: '<2'

starred:
  pkg.installed:
    - version: '1.*'

older:
  pkg.installed:
    - version: 1.0-1

newer:
  pkg.installed:
    - version: 1.0-1
    - allow_updates: true

asked:
  pkg.installed:
    - version: latest

frozen:
  pkg.installed:
    - version: 2.0-1
    - hold: true

from-a-file:
  pkg.installed:
    - sources:
      - loose: salt://loose_1.0-1.deb

both-lists:
  pkg.installed:
    - pkgs: [app]
    - sources:
      - loose: salt://loose_1.0-1.deb

no-such-package: pkg.installed

unsatisfiable: pkg.installed

no-such-version:
  pkg.installed:
    - name: present
    - version: '1:9'

nothing-in-range:
  pkg.installed:
    - name: present
    - version: '>=2:0'

stale: pkg.latest

all-current:
  pkg.latest:
    - pkgs: [present, newer]

unknown:
  pkg.latest:
    - name: no-such-package

cached: pkg.downloaded

not-downloadable:
  pkg.downloaded:
    - name: no-such-package

hold-one:
  pkg.held:
    - name: held

release-one:
  pkg.unheld:
    - name: released

gone: pkg.removed

other-version:
  pkg.removed:
    - name: versioned
    - version: 1.0-1

essential:
  pkg.removed:
    - name: grep

purged:
  pkg.purged:
    - pkgs: [wiped, residue, never-there]

only-these:
  pkg.uptodate:
    - pkgs: [present]
