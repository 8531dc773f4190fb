{% do salt['cp.get_template'](pillar.root ~ '/text.j2', pillar.root ~ '/by-path') %}

{{ pillar.root }}/script.j2:
  cmd.script:
    - template: jinja
    - creates: {{ pillar.root }}/by-name

{{ pillar.root }}/by-key:
  file.managed:
    - contents_pillar: site|text
    - contents_delimiter: '|'
    - template: jinja
