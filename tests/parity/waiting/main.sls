{% macro until(id, condition) %}
{{ id }}:
  loop.until:
    - name: test.arg
    - m_args: [up, 2]
    - m_kwargs: {gone: null}
    - condition: {{ condition | json }}
    - period: 0.1
    - timeout: 0.2
{% endmacro %}
{{ until('met', "m_ret['args'][0] == 'up' and len(m_ret['args']) > 1 and m_ret['kwargs']['gone'] is None") }}
{{ until('never-met', "'down' in m_ret['args']") }}
no-condition:
  loop.until: [name: test.ping]
no-function:
  loop.until: [name: test.nothing, condition: m_ret]
second-time:
  loop.until_no_eval:
    - name: cmd.run
    - args: ['echo >>tries; wc -l <tries']
    - kwargs: {cwd: {{ pillar.root }}, python_shell: true}
    - expected: '2'
    - compare_operator: ge
    - period: 0.01
nested:
  loop.until_no_eval:
    - name: test.echo
    - args: [[{state: InService}]]
    - expected: '0:state:In*'
    - compare_operator: data.subdict_match
never-equal:
  loop.until_no_eval: [name: test.ping, expected: false, period: 0.3, timeout: 0.2]
no-operator:
  loop.until_no_eval: [name: test.ping, expected: true, compare_operator: near]

{% set health = pillar.url ~ '/health.txt' %}
healthy:
  http.query: [name: {{ health }}, match: is well, status: 200]
by-pattern:
  http.query: [name: {{ health }}, match: '^all', match_type: pcre, status: '2..', status_type: pcre]
by-list:
  http.query: [name: {{ pillar.url }}/none, status: [200, 404], status_type: list]
other-text:
  http.query: [name: {{ health }}, match: is ill, status: 200, backend: requests]
other-status:
  http.query: [name: {{ pillar.url }}/none, status: 200]
nothing-to-check:
  http.query: [name: {{ health }}]
waited-for:
  http.wait_for_successful_query: [name: {{ health }}, status: 200, wait_for: 0.2, request_interval: 0.1]
waited-in-vain:
  http.wait_for_successful_query: [name: {{ pillar.url }}/none, status: 200, wait_for: 0.2, request_interval: 0.1]
