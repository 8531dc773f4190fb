{% from 'site/map.jinja' import root %}
{{ root }}/motd:
  file.managed:
    - source: salt://site/motd.j2
    - template: jinja

{{ root }}/tree:
  file.recurse:
    - source: salt://site/files
