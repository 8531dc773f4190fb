{% for name in ['bom', 'wide', 'latin'] %}
{% for function, arguments in [
  ('keyvalue', 'key: a, value: é'),
  ('uncomment', 'regex: b, backup: false'),
  ('replace', 'pattern: ^b.*$, repl: b2, backup: false'),
  ('line', 'mode: ensure, after: ^b2$, content: c'),
  ('append', 'text: z'),
  ('prepend', 'text: top'),
] %}
{{ name }}-{{ function }}:
  file.{{ function }}: [name: {{ pillar.root }}/{{ name }}, {{ arguments }}]
{% endfor %}
{% endfor %}
dos:
  file.replace:
    - name: {{ pillar.root }}/dos
    - pattern: '\r$'
    - repl: ''
