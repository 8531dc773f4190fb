{% set sha256 = 'c30a92f9ef889c07c781a7cf99f5b71415d4d1289e84473d1b9e6f01feffc62d' %}
{% set md5 = 'cae78661f93d71cb9c8063d20eb49614' %}
{% set url = pillar.url ~ '/plain.txt' %}
{% load_yaml as managed %}
empty: {}
empty-with-mode: {mode: '0640'}
contents: {contents: text}
contents-600: {contents: text, mode: 600}
contents-empty: {contents: ''}
contents-list: {contents: [a, 1, '', "b\nc\n"]}
contents-number: {contents: 5}
contents-crlf: {contents: "a\r\nb"}
contents-no-newline: {contents: "a\n\n", contents_newline: false}
contents-template: {contents: "{{ '{{ a }}' }}", template: jinja, context: {a: 1}}
contents-template-list: {contents: ["{{ '{% if a %}' }}", x, "{{ '{% endif %}' }}"], template: jinja, context: {a: 1}}
contents-template-no-newline: {contents: "{{ '{{ 2 }}' }}\n", template: jinja, contents_newline: false}
contents-latin1: {contents: é, encoding: latin-1}
contents-utf16: {contents: é, encoding: utf-16}
contents-replaced: {contents: é, encoding: ascii, encoding_errors: replace}
pillar: {contents_pillar: 'site:banner'}
pillar-number: {contents_pillar: 'site:port'}
pillar-list: {contents_pillar: ['site:banner', 'site:template']}
pillar-template: {contents_pillar: 'site:template', template: jinja}
pillar-delimiter: {contents_pillar: 'site|a:b', contents_delimiter: '|'}
grain: {contents_grains: id}
same: {contents: same}
differs: {contents: new, mode: '0600'}
binary: {contents: text}
perms: {mode: '0600', user: daemon, group: daemon}
kept: {contents: new, replace: false}
not-created: {contents: new, create: false}
owned: {contents: x, user: daemon, group: 1}
old-owner: {contents: x, owner: daemon}
link: {contents: through}
replaced-link: {source: 'salt://plain.txt', follow_symlinks: false}
backed: {contents: new, backup: minion, show_changes: false}
moved: {contents: "a\nb", ignore_ordering: true}
checked: {contents: good, check_cmd: grep -q good, tmp_ext: .conf}
new-diff: {contents: a, new_file_diff: true}
a/b/deep: {contents: x, makedirs: true, mode: '0640', user: daemon}
c/deep: {contents: x, makedirs: true, dir_mode: '0711'}
source: {source: 'salt://plain.txt'}
source-mode: {source: 'salt://plain.txt', mode: keep}
source-env: {source: 'salt://plain.txt?saltenv=base'}
source-list: {source: ['salt://none', /no/such/file, 'salt://other.txt']}
source-local: {source: /etc/os-release}
source-file-url: {source: 'file:///etc/os-release'}
source-template: {source: 'salt://vars.j2', template: jinja, defaults: {a: 1, b: 2}, context: {b: 3}, extra: 4, mode: 640}
http-bare: {source: '{{ url }}', source_hash: {{ md5 }}}
http-typed: {source: '{{ url }}', source_hash: 'sha256={{ sha256 }}', keep_source: false}
http-sums: {source: '{{ url }}', source_hash: '{{ pillar.url }}/SUMS'}
http-named: {source: '{{ pillar.url }}/other.txt', source_hash: 'salt://SUMS', source_hash_name: plain.txt}
http-list: {source: [{'{{ pillar.url }}/none': {{ md5 }}}, {'{{ url }}': {{ md5 }}}]}
http-unverified: {source: '{{ url }}', skip_verify: true}
fails-no-hash: {source: '{{ url }}'}
fails-wrong-hash: {source: '{{ pillar.url }}/main.sls', source_hash: {{ md5 }}}
fails-bad-hash: {source: '{{ url }}', source_hash: nonsense}
fails-no-source: {source: 'salt://none'}
fails-no-sources: {source: ['salt://none', 'salt://neither']}
fails-template: {source: 'salt://broken.j2', template: jinja}
fails-engine: {source: 'salt://plain.txt', template: nonesuch}
fails-both: {source: 'salt://plain.txt', contents: x}
fails-two: {contents: x, contents_pillar: site}
fails-pillar: {contents_pillar: none}
fails-empty: {contents: '', allow_empty: false}
fails-keep: {contents: x, mode: keep}
fails-user: {contents: x, user: nobody-at-all}
fails/parent: {contents: x}
folder: {contents: x}
rejected: {contents: bad, check_cmd: grep -q good}
accumulated: {source: 'salt://accumulated.j2', template: jinja}
{% endload %}
{% load_yaml as serialize %}
data.yaml: {dataset_pillar: 'site:data'}
data.json: {dataset_pillar: 'site:data', serializer: json, mode: '0600'}
unicode.json: {dataset: {é: ü}, formatter: JSON, encoding: utf-8}
d/options.json: {dataset: [1, 2], serializer: json, serializer_opts: [{indent: 4}], makedirs: true}
merged.yaml: {dataset: {a: {b: 5, d: 6}}, merge_if_exists: true}
merged.json: {dataset: {a: 1}, serializer: json, merge_if_exists: true}
uncreated.json: {dataset: {a: 1}, create: false}
fails-no-dataset: {}
fails-serializer: {dataset: {a: 1}, serializer: nonesuch}
{% endload %}
{% load_yaml as decode %}
decoded: {encoded_data: "aGVs\nbG8K\n"}
decoded-pillar: {contents_pillar: 'site:encoded'}
fails-no-data: {}
{% endload %}

{% for function, states in [('managed', managed), ('serialize', serialize), ('decode', decode)] %}
{% for id, arguments in states.items() %}
{{ id }}:
  file.{{ function }}:
    - name: {{ pillar.root }}/{{ id }}
{% for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
{% endfor %}
{% endfor %}
{% endfor %}

relative/name:
  file.managed

{% for id, text in [('first', ['one', 'two']), ('second', 'two')] %}
{{ id }}-lines:
  file.accumulated:
    - name: lines
    - filename: {{ pillar.root }}/accumulated
    - text: {{ text | json }}
    - require_in:
      - file: accumulated
{% endfor %}

not-woken:
  test.succeed_with_changes:
    - onchanges:
      - file: moved

{% for id, function, name, hash in [
  ('cached', 'cached', pillar.url ~ '/other.txt?cached', md5),
  ('cached-salt', 'cached', 'salt://setup.sh', ''),
  ('fails-cached-no-hash', 'cached', pillar.url ~ '/SUMS', ''),
  ('fails-cached-no-file', 'cached', '/no/such/file', ''),
  ('not-cached', 'not_cached', pillar.url ~ '/never', ''),
  ('not-cached-local', 'not_cached', '/etc/hosts', ''),
] %}
{{ id }}:
  file.{{ function }}:
    - name: {{ name }}
{% if hash %}
    - source_hash: {{ hash }}
{% endif %}
{% endfor %}

{% if not opts.test %}
{% set unsigned = pillar.url ~ '/other.txt?unsigned' %}
fails-signature:
  file.managed:
    - name: {{ pillar.root }}/unsigned
    - source: {{ unsigned }}
    - skip_verify: true
    - signature: {{ url }}
    - signed_by_any: /etc/hosts
    - sig_backend: asymmetric
unsigned-is-not-kept:
  test.succeed_with_changes:
    - unless: [{fun: cp.is_cached, path: '{{ unsigned }}'}]
{% endif %}
