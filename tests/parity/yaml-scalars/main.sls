# What each scalar means, and how each value is written again.
report:
  file.managed:
    - name: {{ pillar.root }}/report
    - source: salt://report.j2
    - template: jinja
