config:
  file.managed:
    - name: {{ pillar.root }}/config
    - source: salt://port.j2
    - template: jinja
    - port: 80
    - mdoe: '0600'
