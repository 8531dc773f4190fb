{% set root = pillar.root %}
{% load_yaml as states %}
managed:
  cleaned/kept: {contents: x}
directory:
  new: {}
  right: {}
  wrong: {mode: 700, user: daemon, group: daemon}
  a/b/c/: {makedirs: true, dir_mode: '0750', user: daemon}
  modes: {dir_mode: 750, file_mode: 640, recurse: [mode]}
  owners: {user: daemon, group: daemon, recurse: [user, group]}
  shallow: {mode: 700, recurse: [mode], max_depth: 1}
  silent: {user: daemon, recurse: [user, silent]}
  only-dirs: {mode: 700, recurse: [mode, ignore_files]}
  children: {mode: 700, recurse: [mode], children_only: true}
  cleaned: {clean: true, exclude_pat: ['E@\.log$', link, a.conf], require: [{file: cleaned/kept}]}
  forced: {force: true}
  backed: {backupname: {{ root }}/backed.old}
  alias: {}
  alias-refused: {allow_symlink: false}
  blocked: {}
  no/parent: {}
  fails-recurse: {recurse: [nonsense]}
  fails-depth: {clean: true, max_depth: 1}
  fails-user: {user: nobody-at-all}
recurse:
  copied: {source: 'salt://tree'}
  rendered: {source: ['salt://none', 'salt://tree/'], template: jinja, file_mode: 640, dir_mode: 750, user: daemon}
  whole: {source: 'salt://tree?saltenv=base', file_mode: keep, keep_symlinks: true, include_empty: true}
  linked: {source: 'salt://links', keep_symlinks: true}
  relinked: {source: ['salt://over-links', 'salt://links'], keep_symlinks: true, merge: true}
  selected: {source: 'salt://tree', include_pat: '*.txt', maxdepth: 0}
  layered: {source: ['salt://overlay', 'salt://tree'], merge: true}
  synced: {source: 'salt://tree', clean: true, exclude_pat: ['*.log', '*.j2', '*.conf']}
  fails-source: {source: 'salt://none'}
  fails-local: {source: /etc}
  fails-mode: {source: 'salt://tree', mode: 644}
  fails-file: {name: file, source: 'salt://tree'}
absent:
  gone: {}
  doomed: {}
  dangling: {}
  never: {}
symlink:
  link-new: {target: nowhere}
  link-right: {target: target}
  link-wrong: {target: file}
  link-owner: {target: target, user: daemon}
  link-forced: {target: target, force: true}
  link-backed: {target: target, backupname: link-backed.old}
  link-blocked: {target: target}
  link-folder: {target: target, force: true}
  d/link: {target: /etc, makedirs: true, mode: 700}
  no/link: {target: /etc}
hardlink:
  hard: {target: {{ root }}/target}
  e/hard: {target: {{ root }}/target, makedirs: true}
  twin: {target: {{ root }}/target}
  displaced: {target: {{ root }}/target, force: true}
  hard-blocked: {name: file, target: {{ root }}/target}
  hard-no-target: {target: {{ root }}/never}
  hard-folder: {target: {{ root }}/right}
copy:
  copy: {source: {{ root }}/original}
  f/copy: {source: {{ root }}/original, makedirs: true, mode: 600, user: daemon}
  copy-preserved: {source: {{ root }}/original, preserve: true}
  copy-tree: {source: {{ root }}/template, user: daemon}
  folder: {source: {{ root }}/original, subdir: true}
  overwritten: {source: {{ root }}/original, force: true}
  occupied: {source: {{ root }}/original}
  spared: {source: {{ root }}/piped, force: true}
  copy-nothing: {source: {{ root }}/never}
  no/copy: {source: {{ root }}/original}
rename:
  g/moved: {source: {{ root }}/moving, makedirs: true}
  rename-blocked: {name: occupied, source: {{ root }}/file}
  no/moved: {source: {{ root }}/file}
  rename-forced: {name: single, source: {{ root }}/renamed, force: true}
touch:
  h/touched: {makedirs: true, mtime: 1000}
  stamped: {atime: 5, mtime: 6}
  no/touched: {}
exists:
  exists: {name: file}
  exists-not: {}
missing:
  missing: {}
  missing-not: {name: file}
tidied:
  tidy: {age: 5, age_size_only: age, time_comparison: mtime, exclude: ['c\.']}
  tidy-dirs: {matches: [deep], rmdirs: true}
  tidy-nothing: {}
pruned:
  vacant: {}
  hollow: {recurse: true}
  partly: {ignore_errors: true}
  full: {}
{% endload %}

{% for function, group in states.items() %}
{% for id, arguments in group.items() %}
{{ id }}:
  file.{{ function }}:
    - name: {{ pillar.root }}/{{ arguments.pop('name', id) }}
{% for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
{% endfor %}
{% endfor %}
{% endfor %}
