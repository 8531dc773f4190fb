{% set root = pillar.root %}
host-new:
  host.present: [name: db, ip: 192.0.2.10, comment: database]
host-second-name:
  host.present: [name: loghost, ip: [127.0.0.1]]
host-ipv6:
  host.present: [name: six, ip: '2001:db8::1']
host-moved:
  host.present: [name: moved, ip: 192.0.2.11, clean: true]
host-same-line:
  host.present: [name: older, ip: 192.0.2.1]
host-only:
  host.only: [name: 192.0.2.2, hostnames: [c, d]]
host-gone:
  host.absent: [name: gone, ip: 192.0.2.3]
host-never:
  host.absent: [name: never, ip: [192.0.2.3, 192.0.2.4]]
host-bad-names:
  host.only: [name: 192.0.2.5, hostnames: [[nested]]]

alias-new:
  alias.present: [name: ops, target: [ann, bob@example.com]]
alias-changed:
  alias.present: [name: www, target: ann]
alias-empty:
  alias.present: [name: empty, target: '']
alias-gone:
  alias.absent: [name: old]
{% if opts.get('test') %}
alias-hash:
  alias.present: [name: 'a#b', target: ann]
{% endif %}

ini-edit:
  ini.options_present:
    - name: {{ root }}/edit.ini
    - sections: {top: 2, main: {same: 1, other: true, hidden: 5, added: a b}, new: {x: 1.5}}
ini-strict:
  ini.options_present: [name: {{ root }}/strict.ini, strict: true, sections: {main: {same: 1, other: 2, last: 4}}]
ini-created:
  ini.options_present: [name: {{ root }}/new.ini, separator: ':', no_spaces: true, sections: {a: {b: c}}]
ini-no-folder:
  ini.options_present: [name: {{ root }}/missing/new.ini, sections: {a: {b: c}}]
ini-options-absent:
  ini.options_absent: [name: {{ root }}/options.ini, sections: {main: [other, never], nowhere: [x]}]
ini-sections-absent:
  ini.sections_absent: [name: {{ root }}/sections.ini, sections: [extra, never]]
ini-sections-present:
  ini.sections_present: [name: {{ root }}/sections.ini, sections: [main]]

env-one:
  environ.setenv: [name: GREETING, value: hello]
env-map:
  environ.setenv: [value: {FIRST: a, STATES: false}, false_unsets: true]
env-number:
  environ.setenv: [name: NUMBER, value: 1]
env-is-inherited:
  test.nop: [onlyif: 'test "$GREETING$FIRST$STATES" = helloa']

grain-new:
  grains.present: [name: fresh, value: {a: [1, 'yes']}]
grain-is-seen:
  grains.exists: [name: 'fresh:a']
grain-missing:
  grains.exists: [name: never]
grain-nested:
  grains.present: [name: site/rack, value: 7, delimiter: /]
grain-needs-force:
  grains.present: [name: site, value: flat]
grain-in-plain:
  grains.present: [name: 'plain:below', value: 1]
grain-list:
  grains.list_present: [name: roles, value: db]
grain-new-list:
  grains.list_present: [name: 'site:tags', value: [x, z]]
grain-not-a-list:
  grains.list_present: [name: plain, value: 1]
grain-list-absent:
  grains.list_absent: [name: roles, value: [old, never]]
grain-list-absent-plain:
  grains.list_absent: [name: plain, value: 1]
grain-append:
  grains.append: [name: roles, value: cache]
grain-convert:
  grains.append: [name: single, value: b, convert: true]
grain-append-missing:
  grains.append: [name: never, value: b]
grain-gone:
  grains.absent: [name: gone, destructive: true]
grain-nulled:
  grains.absent: [name: nulled]
grain-absent-needs-force:
  grains.absent: [name: roles]
