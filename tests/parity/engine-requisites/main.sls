{#- Every kind of requisite, against every pair of outcomes. #}
{%- set targets = ['quiet', 'changed', 'failed', 'failed-changed', 'skipped'] %}
include:
  - .parts

quiet: test.succeed_without_changes
changed: test.succeed_with_changes
failed: test.fail_without_changes
failed-changed: test.fail_with_changes
skipped:
  test.succeed_with_changes:
    - onchanges: [quiet]

{% for kind in ['require', 'require_any', 'watch', 'watch_any', 'onchanges', 'onchanges_any', 'onfail', 'onfail_any', 'onfail_all'] %}
{%   for one in targets %}
{#- Salt lists two failed requisites in the order of a set. #}
{%     for other in targets[loop.index0:] if not (one == 'failed' and other == 'failed-changed') %}
{{ kind }} {{ one }} {{ other }}:
  test.succeed_without_changes:
    - {{ kind }}: [{test: {{ one }}}, {{ other }}]
{%     endfor %}
{%   endfor %}
{% endfor %}

{% for one, other in [('onfail', 'onchanges'), ('onfail', 'watch'), ('onchanges', 'watch'), ('require', 'onfail')] %}
{%   for first in targets[:3] %}
{%     for second in targets[:3] %}
{{ one }} {{ first }} and {{ other }} {{ second }}:
  test.succeed_without_changes:
    - {{ one }}: [{{ first }}]
    - {{ other }}: [{{ second }}]
{%     endfor %}
{%   endfor %}
{% endfor %}

{% for kind in ['require', 'watch', 'onchanges', 'onfail', 'prereq', 'listen'] %}
gets {{ kind }}: test.succeed_without_changes
gives {{ kind }}:
  test.succeed_with_changes:
    - {{ kind }}_in:
      - test: gets {{ kind }}
{% endfor %}

drain:
  test.succeed_with_changes:
    - prereq: [deploy]
deploy:
  test.succeed_with_changes:
    - prereq: [migrate]
migrate: test.succeed_with_changes
needless:
  test.succeed_with_changes:
    - prereq: [steady]
steady: test.succeed_without_changes

by name:
  test.nop:
    - watch: [{test: a name}]
by glob:
  test.nop:
    - onchanges: [{test: 'part-*'}]
by sls:
  test.nop:
    - onchanges: [{sls: parts}]
one of several names:
  test.nop:
    - onchanges: [{test: second}]
listens:
  test.nop:
    - listen: [{test: a name}]
hears nothing:
  test.nop:
    - listen: [quiet]

goes first:
  test.nop:
    - order: first
goes last:
  test.nop:
    - order: last
goes before the last:
  test.nop:
    - order: -1
