{% set store = opts.cachedir ~ '/datastore' %}
salts-store:
  file.decode:
    - name: {{ store }}
    # {'colour': 'blue', 'mine_cache': {}} in msgpack
    - encoded_data: gqZjb2xvdXKkYmx1ZaptaW5lX2NhY2hlgA==
add:
  module.run:
    - data.update: [size, 3]
    - creates: {{ opts.cachedir }}/data.json
{{ pillar.root }}/stored:
  file.copy: [source: {{ opts.cachedir }}/data.json]
