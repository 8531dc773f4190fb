{% import_text 'ours' as ours %}
{% import_text 'theirs' as theirs %}
{% for id, source, arguments in [
  ('detached', 'app/file', {'signature': 'salt://app/file.sig', 'signed_by_any': [theirs, ours]}),
  ('inline', 'sums.asc', {'signature': True}),
  ('listed', 'app/file', {'source_hash': 'salt://sums', 'source_hash_sig': 'salt://sums.sig'}),
  ('listed-inline', 'app/file', {'source_hash': 'salt://sums.asc', 'source_hash_sig': True}),
  ('refused-other-bytes', 'evil', {'signature': 'salt://app/file.sig'}),
  ('refused-other-signer', 'app/file', {'signature': 'salt://app/file.sig', 'signed_by_all': [ours, theirs]}),
  ('refused-unsigned', 'app/file', {'signature': True}),
  ('refused-missing', 'app/file', {'signature': 'salt://none.sig'}),
  ('refused-unsigned-line', 'evil', {'source_hash': 'salt://padded.asc', 'source_hash_sig': True}),
  ('refused-no-list', 'app/file', {'source_hash_sig': True}),
] %}
{{ id }}:
  file.managed:
    - name: {{ pillar.root }}/{{ id }}
    - source: salt://{{ source }}
    - gnupghome: {{ pillar.root }}/keys
    {% for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
    {% endfor %}
{% endfor %}
{% for id, signature in [('archive', 'app.tar.sig'), ('refused-archive', 'sums.sig')] %}
{{ id }}:
  archive.extracted:
    - name: {{ pillar.root }}/{{ id }}
    - source: salt://app.tar
    - signature: salt://{{ signature }}
    - keyring: {{ pillar.root }}/keys/pubring.kbx
    - gnupghome: {{ pillar.root }}/keys
{% endfor %}
