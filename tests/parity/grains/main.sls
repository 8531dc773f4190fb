# The grains that do not depend on the process or on Python.
report:
  file.managed:
    - name: {{ pillar.root }}/report
    - source: salt://report.j2
    - template: jinja
