{% load_yaml as states %}
replace:
  replace-groups: {pattern: '^(?P<key>port)=(\d+)$', repl: '\g<key> = \2'}
  replace-flags: {pattern: '^port=\d+', repl: 'port=1', flags: [IGNORECASE, MULTILINE], backup: false}
  replace-count: {pattern: o, repl: 0, count: 1, backup: .old, show_changes: false}
  replace-literal: {pattern: end, repl: 'a\1', backslash_literal: true}
  replace-lookaround: {pattern: '(?<=port=)\d+(?!\d)', repl: '80'}
  replace-append: {pattern: '^user=.*', repl: user=me, append_if_not_found: true}
  replace-prepend: {pattern: nothing, repl: x, prepend_if_not_found: true, not_found_content: '(first)'}
  replace-same: {pattern: 'port=22', repl: 'port=22'}
  replace-missing: {pattern: a, repl: b}
  replace-missing-ignored: {pattern: a, repl: b, ignore_if_missing: true}
  replace-fails-binary: {pattern: a, repl: b}
  replace-fails-bad-pattern: {pattern: '(', repl: b}
  replace-fails-both: {pattern: z, repl: b, append_if_not_found: true, prepend_if_not_found: true}
line:
  line-replace: {mode: replace, match: 'host =', content: host = b}
  line-flush: {mode: replace, match: 'host =', content: host = b, indent: false}
  line-delete: {mode: delete, match: '[pP]ort'}
  line-delete-content: {mode: Delete, content: end, show_changes: false}
  line-after: {mode: ensure, after: ^port, content: new}
  line-before: {mode: insert, before: ^end, content: new}
  line-between: {mode: ensure, after: debug, before: ^end, content: Port=24}
  line-start: {mode: insert, location: start, content: new}
  line-end: {mode: insert, location: end, content: new}
  line-no-match: {mode: replace, match: nothing, content: new}
  line-fails-ambiguous: {mode: ensure, after: ort, content: new}
  line-fails-far-apart: {mode: ensure, after: sample, before: ^end, content: new}
  line-fails-no-anchor: {mode: ensure, after: nothing, content: new}
  line-no-mode: {content: new}
  line-no-content: {mode: insert, location: end}
  line-missing: {mode: insert, location: end, content: new}
blockreplace:
  block-replace: {marker_start: '# start', marker_end: '# end', content: "a\nb"}
  block-newline: {marker_start: '# start', marker_end: '# end', content: "a\n", append_newline: true, backup: false}
  block-empty: {marker_start: '# start', marker_end: '# end'}
  block-append: {content: new, append_if_not_found: true}
  block-prepend: {content: "new\n", prepend_if_not_found: true, show_changes: false}
  block-before: {content: new, insert_before_match: ^old}
  block-after: {content: new, insert_after_match: ^top}
  block-source: {source: 'salt://piece.j2', context: {place: here}, append_if_not_found: true}
  block-accumulated: {content: own, append_if_not_found: true}
  block-fails-no-markers: {content: new}
  block-fails-unterminated: {marker_start: '# start', content: new}
  block-missing: {content: new}
keyvalue:
  key-set: {key: port, value: 80}
  key-right: {key: port, value: '22'}
  key-any-case: {key: PORT, value: '1', key_ignore_case: true}
  key-all: {key: port, value: '1', key_ignore_case: true, count: -1}
  key-uncomment: {key: debug, value: 'no', uncomment: '#'}
  key-indented: {key: host, value: b, separator: ' = '}
  key-append: {key_values: {a: '1', b: '2'}, append_if_not_found: true}
  key-prepend: {key_values: {a: '1', b: '2'}, prepend_if_not_found: true}
  key-prune: {key: port, value: '22', prune: true}
  key-missing: {key: a, value: b}
  key-missing-ignored: {key: a, value: b, ignore_if_missing: true}
  key-missing-created: {key: a, value: b, create_if_missing: true}
  key-nothing: {key: a}
comment:
  comment-port: {regex: ^port}
  comment-char: {regex: '^end$', char: '//', backup: false}
  comment-done: {regex: ^debug}
  comment-absent: {regex: nothing}
  comment-ignored: {regex: nothing, ignore_missing: true}
uncomment:
  uncomment-debug: {regex: ^debug}
  uncomment-spaced: {regex: sample}
  uncomment-done: {regex: port}
  uncomment-absent: {regex: nothing}
append:
  append-new: {text: [one, "two\nthree\n", 'host  =  a', 4]}
  append-present: {text: "port=22\nhost = a"}
  append-exact: {text: host = a, ignore_whitespace: false, show_changes: false}
  append-sources: {sources: ['salt://piece.j2'], defaults: {place: there}}
  append-missing: {name: a/b, text: first, makedirs: true}
  append-fails-no-source: {source: 'salt://none'}
prepend:
  prepend-new: {text: [one, end]}
  prepend-header: {text: end, header: true}
  prepend-missing: {text: first}
  prepend-both: {source: 'salt://piece.j2', sources: ['salt://piece.j2']}
patch:
  patch-file: {source: 'salt://one.patch'}
  patch-folder: {source: 'salt://tree.patch', strip: 1}
  patch-fails-unfit: {source: 'salt://unfit.patch'}
  patch-options: {source: 'salt://one.patch', options: -N}
  patch-missing: {source: 'salt://one.patch'}
{% endload %}

{% for function, group in states.items() %}
{% for id, arguments in group.items() %}
{{ id }}:
  file.{{ function }}:
    - name: {{ pillar.root }}/{{ arguments.pop('name', id) }}
{% for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
{% endfor %}
{% endfor %}
{% endfor %}

for-the-block:
  file.accumulated:
    - filename: {{ pillar.root }}/block-accumulated
    - text: [one, two]
    - require_in:
      - file: block-accumulated

without-text:
  file.accumulated:
    - filename: {{ pillar.root }}/block-accumulated
    - text: null
