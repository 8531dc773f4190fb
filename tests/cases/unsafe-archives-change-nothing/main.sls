{% for id, source, arguments in [
  ('good', 'good.tgz', 'max_entries: 4'),
  ('climbs', 'climbs.tar', ''),
  ('link', 'link.tar', ''),
  ('cut', 'cut.tgz', ''),
  ('hash', 'good.tgz', 'source_hash: ' ~ 'a' * 64),
  ('large', 'good.tgz', 'max_size: 1000'),
  ('many', 'good.tgz', 'max_entries: 3'),
] %}
{{ id }}:
  archive.extracted: [name: {{ pillar.root }}/{{ id }}, source: 'salt://{{ source }}', {{ arguments }}]
{% endfor %}
