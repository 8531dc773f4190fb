# The functions that the host runs itself.
report:
  file.managed:
    - name: {{ pillar.root }}/report
    - source: salt://report.j2
    - template: jinja
