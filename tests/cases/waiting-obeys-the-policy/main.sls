{% macro closed(port) %}
  loop.until:
    - name: network.connect
    - m_args: [127.0.0.1, {{ port }}]
    - condition: not m_ret['result']
{% endmacro %}
listed-port: {{ closed(1) }}
other-port: {{ closed(2) }}
other-function:
  loop.until_no_eval: [name: file.touch, args: [{{ pillar.root }}/touched], expected: true]
in-the-condition:
  loop.until: [name: test.ping, condition: "salt['file.touch']('{{ pillar.root }}/touched')"]
tried:
  module.run:
    - test.try: [module: file.touch, name: {{ pillar.root }}/touched]
