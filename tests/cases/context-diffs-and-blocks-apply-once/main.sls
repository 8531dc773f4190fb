{{ pillar.root }}/old:
  file.patch: [source: 'salt://context.diff', strip: 1]
after:
  file.line: [name: {{ pillar.root }}/lines, mode: insert, after: first, content: "a\nb\n"]
before:
  file.line: [name: {{ pillar.root }}/lines, mode: ensure, before: last, content: "c\nd"]
