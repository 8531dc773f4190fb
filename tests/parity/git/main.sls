{% for function, target, arguments in [
  ('latest', 'fresh', {'submodules': true}),
  ('latest', 'fresh-branch', {'rev': 'stable', 'branch': 'stable'}),
  ('latest', 'fresh-reset', {'rev': 'stable', 'remote': 'up'}),
  ('latest', 'fresh-tag', {'rev': 'v1'}),
  ('latest', 'fresh-bare', {'bare': true}),
  ('latest', 'mirror-old', {'mirror': true}),
  ('latest', 'behind', {'rev': 'main'}),
  ('latest', 'dirty', {}),
  ('latest', 'dirty-reset', {'force_reset': true}),
  ('latest', 'edited', {'force_reset': 'remote-changes'}),
  ('latest', 'edited-reset', {'force_reset': true}),
  ('latest', 'diverged', {}),
  ('latest', 'diverged-reset', {'force_reset': true}),
  ('latest', 'held', {'update_head': false}),
  ('latest', 'switched', {'rev': 'main', 'branch': 'deploy'}),
  ('latest', 'pinned', {'rev': 'v2'}),
  ('latest', 'moved', {}),
  ('latest', 'occupied', {}),
  ('latest', 'occupied-force', {'force_clone': true}),
  ('latest', 'no-rev', {'rev': 'nothing'}),
  ('latest', 'no-depth', {'depth': 1}),
  ('cloned', 'cloned-new', {'branch': 'stable'}),
  ('cloned', 'cloned-old', {'branch': 'stable'}),
  ('cloned', 'cloned-no-branch', {'branch': 'nothing'}),
  ('detached', 'detached-new', {'rev': 'stable'}),
  ('detached', 'detached-old', {'rev': 'v2'}),
  ('detached', 'detached-annotated', {'rev': 'v1'}),
  ('detached', 'detached-no-rev', {'rev': 'nothing'}),
] %}
{{ target }}:
  git.{{ function }}:
    - name: /srv/remote
    - target: /srv/{{ target }}
{%- for key, value in arguments.items() %}
    - {{ key }}: {{ value }}
{%- endfor %}
{% endfor %}

shallow-as-user:
  git.latest:
    - name: file:///srv/remote
    - target: /home/dev/shallow
    - rev: main
    - depth: 1
    - user: dev

no-remote:
  git.latest:
    - name: /srv/nothing
    - target: /srv/no-remote

/srv/init:
  git.present:
    - shared: group

/srv/init-force:
  git.present:
    - bare: false
    - force: true

/srv/occupied:
  git.present

user.name:
  git.config_set:
    - value: -A Developer
    - user: dev
    - global: true

demo.several:
  git.config_set:
    - multivar: [one, two]
    - repo: /srv/settings

no-repo:
  git.config_set:
    - value: one

demo.once:
  git.config_unset:
    - repo: /srv/settings

demo.twice:
  git.config_unset:
    - repo: /srv/settings
    - all: true

demo.kept:
  git.config_unset:
    - repo: /srv/settings
