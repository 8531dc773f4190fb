{% for name, source in {'local': pillar.root ~ '/local.tar', 'one': 'salt://served.tar', 'other': 'salt://served.tar'}.items() %}
{{ name }}:
  archive.extracted:
    - name: {{ pillar.root }}/{{ name }}
    - source: {{ source }}
    - source_hash_update: true
{% endfor %}
release:
  cmd.run:
    - name: cp 2.tar local.tar && cp 2.tar {{ opts.file_roots.base[0] }}/served.tar
    - cwd: {{ pillar.root }}
steady:
  archive.extracted:
    - name: {{ pillar.root }}/steady
    - source: {{ pillar.root }}/1.tar
    - source_hash_update: true
