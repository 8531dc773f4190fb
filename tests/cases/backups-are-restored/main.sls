{% set conf = pillar.root ~ '/conf' %}
{% if not salt['file.list_backups'](conf) %}
{% for text in ['second', 'third'] %}
{{ text }}:
  file.managed: [name: {{ conf }}, contents: {{ text }}, backup: minion]
{% endfor %}
restore:
  module.run: [file.restore_backup: [{{ conf }}, 1]]
delete:
  module.run: [file.delete_backup: [{{ conf }}, 1]]
{% else %}
{% set sfn, sum, _ = salt['file.get_managed'](conf, 'jinja', 'salt://template', '', None, None, None, None, None, 'base', {'who': 'you'}, {}) %}
{% do salt['file.manage_file'](conf ~ '.new', sfn, None, 'salt://template', sum, None, None, None, None, 'base', '') %}
list:
  file.managed:
    - name: {{ pillar.root }}/list
    - contents:
      - {{ salt['file.file_exists'](sfn) }}
      {% for backup in salt['file.list_backups'](conf).values() %}
      - {{ salt['file.read'](backup.Location) | trim }} {{ backup.Size }}
      {% endfor %}
{% endif %}
