{{ pillar.root }}/synced:
  file.recurse:
    - source: salt://tree
    - clean: True
{{ pillar.root }}/modes:
  file.directory:
    - mode: '0700'
    - recurse: [mode]
