{%- set guards = {
  'onlyif true': {'onlyif': 'true'},
  'onlyif false': {'onlyif': 'false'},
  'onlyif one of two': {'onlyif': ['true', 'exit 3']},
  'onlyif in a shell': {'onlyif': 'echo a | grep -q a'},
  'onlyif boolean': {'onlyif': False},
  'unless true': {'unless': 'true'},
  'unless false': {'unless': 'false'},
  'unless one of two': {'unless': ['true', 'false']},
  'unless both': {'unless': ['true', 'true']},
  'unless boolean': {'unless': True},
  'onlyif and unless': {'onlyif': 'true', 'unless': 'true'},
  'in a folder': {'onlyif': 'test -e there', 'cwd': pillar.root},
  'with variables': {'onlyif': 'test "$A" = b', 'env': {'A': 'b'}},
  'without variables': {'onlyif': 'test "$A" = b', 'env': {'A': 'b'}, 'cmd_opts_exclude': ['env']},
  'other exit codes': {'unless': 'exit 4', 'success_retcodes': [4]},
  'function true': {'onlyif': [{'fun': 'test.true'}]},
  'function false': {'onlyif': [{'fun': 'test.false'}]},
  'function with arguments': {'unless': [{'fun': 'test.echo', 'args': ['x']}]},
  'part of a return': {'onlyif': [{'fun': 'test.kwarg', 'a': {'b': 0}, 'get_return': 'a:b'}]},
  'creates': {'creates': pillar.root ~ '/there'},
  'creates all': {'creates': [pillar.root, pillar.root ~ '/there']},
  'creates some': {'creates': [pillar.root, pillar.root ~ '/missing']},
  'skipped watcher': {'unless': 'true', 'watch': ['onlyif true']},
  'checked': {'check_cmd': ['true', 'true']},
  'rejected': {'check_cmd': 'false'},
  'on a thread': {'parallel': True},
} %}
{% for id, args in guards.items() %}
{{ id }}:
  test.succeed_with_changes:
{%   for key, value in args.items() %}
    - {{ key }}: {{ value | json }}
{%   endfor %}
{% endfor %}

after the thread:
  test.nop:
    - onchanges: [on a thread]

retried:
  test.fail_without_changes:
    - retry: {attempts: 3, interval: 0}
not retried:
  test.succeed_without_changes:
    - retry: True

{% for slot in ['test.echo(plain)', 'test.echo("two words") ~ " more"', 'test.kwarg(a=b, c="d, e").c', 'no.such(function)'] %}
slot {{ loop.index }}:
  test.configurable_test_state:
    - comment: {{ ('__slot__:salt:' ~ slot) | json }}
{% endfor %}

hidden:
  test.configurable_test_state:
    - comment: a secret
    - no_log: True

{% for guard in ['onlyif', 'unless'] %}
{{ guard }} with an empty call:
  test.succeed_with_changes:
    - {{ guard }}: [{}]
{% endfor %}
