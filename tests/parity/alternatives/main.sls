{% for id, name, file, priority in [
  ('new-group', 'fresh', 'one', 50), ('lower', 'pair', 'three', 5), ('registered', 'pair', 'two', 99),
  ('missing-file', 'broken', 'none', 1), ('dashed', '--all', 'one', 1),
] %}
{{ id }}:
  alternatives.install:
    - name: '{{ name }}'
    - link: /usr/local/bin/{{ name }}
    - path: /usr/local/lib/{{ file }}
    - priority: {{ priority }}
{% endfor %}

{% for id, function, name, file in [
  ('choose', 'set', 'pair', 'one'), ('choose-unregistered', 'set', 'pair', 'none'),
  ('fall-back', 'remove', 'shrinking', 'two'), ('remove-last', 'remove', 'single', 'one'),
  ('remove-unknown', 'remove', 'unknown', 'one'),
] %}
{{ id }}:
  alternatives.{{ function }}:
    - name: {{ name }}
    - path: /usr/local/lib/{{ file }}
{% endfor %}

manual:
  alternatives.auto

auto-unknown:
  alternatives.auto:
    - name: unknown

from-jinja:
  test.show_notification:
    - text: {{ salt['alternatives.show_current']('pair') }} {{ salt['alternatives.show_current']('unknown') }}
