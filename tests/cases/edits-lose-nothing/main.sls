{% set root = pillar.root %}
synced:
  file.recurse: [name: {{ root }}/cleaned/synced, source: 'salt://tree']
cleaned:
  file.directory: [name: {{ root }}/cleaned, clean: true, exclude_pat: '*.log', require: [file: synced]]
tidied:
  file.tidied: [name: {{ root }}/tidied, rmdirs: true, exclude: [precious]]
self:
  file.copy: [name: {{ root }}/self, source: {{ root }}/self, force: true]
block:
  file.blockreplace: [name: {{ root }}/block, marker_start: BEGIN, marker_end: END, content: new]
appended:
  file.keyvalue: [name: {{ root }}/keys, key: b, value: 2, append_if_not_found: true]
forged:
  file.keyvalue: [name: {{ root }}/keys, key: a, value: "1\nadmin=yes"]
indented:
  file.line: [name: {{ root }}/indented, mode: ensure, after: anchor, content: once]
signed:
  file.managed: [name: {{ root }}/signed, source: 'salt://tree/file', signature: true]
