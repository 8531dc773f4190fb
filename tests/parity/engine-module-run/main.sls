keyed:
  module.run:
    - test.echo: [positional]
    - test.echo:again:
      - text: named
    - test.ping:
keyed and false:
  module.run:
    - test.false: []
    - test.true: []
keyed and missing:
  module.run:
    - no.such: []
    - test.ping: []
test.ping: module.run
named:
  module.run:
    - name: test.echo
    - text: hello
named with further arguments:
  module.run:
    - name: test.kwarg
    - kwargs: {retcode: 1}
named and incomplete:
  module.run:
    - name: test.sleep
named and missing:
  module.run:
    - name: no.such

changed: test.succeed_with_changes
quiet: test.succeed_without_changes
{% for kind in ['watch', 'listen'] %}
{%   for target in ['changed', 'quiet'] %}
keyed {{ kind }} {{ target }}:
  module.wait:
    - test.echo: [reacted]
    - {{ kind }}: [{test: {{ target }}}]
named {{ kind }} {{ target }}:
  module.wait:
    - name: test.echo
    - text: reacted
    - {{ kind }}: [{test: {{ target }}}]
{%   endfor %}
{% endfor %}
{% for function in ['wait', 'watch'] %}
{{ function }} and false:
  module.{{ function }}:
    - test.false: []
    - watch: [{test: changed}]
{% endfor %}
