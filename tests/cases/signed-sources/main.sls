{% import_text 'ours' as ours %}
{% import_text 'theirs' as theirs %}
{% import_text 'ec.pub' as ec %}
{% set bare = {'sig_backend': 'asymmetric'} %}
{% for id, source, arguments in [
  ('detached', 'app/file', {'signature': 'salt://app/file.sig', 'signed_by_any': [theirs, ours]}),
  ('inline', 'sums.asc', {'signature': True}),
  ('listed', 'app/file', {'source_hash': 'salt://sums', 'source_hash_sig': 'salt://sums.sig'}),
  ('listed-inline', 'app/file', {'source_hash': 'salt://sums.asc', 'source_hash_sig': True}),
  ('bare-rsa', 'app/file', dict(bare, signature='salt://file.rsa', signed_by_any=['salt://none', 'salt://evil', 'salt://ec.pub', 'salt://rsa.pub'])),
  ('bare-listed', 'app/file', {'sig_backend': 'asymmetric', 'source_hash': 'salt://sums', 'source_hash_sig': 'salt://sums.ec', 'signed_by_all': ec}),
  ('bare-two', 'app/file', dict(bare, signed_by_all=[ec, 'salt://ed.pub'], signature=['salt://file.ec', 'salt://file.ed'])),
  ('refused-bare-other-bytes', 'evil', dict(bare, signature='salt://file.ec', signed_by_any=ec)),
  ('refused-bare-one-of-two', 'app/file', dict(bare, signature='salt://file.ec', signed_by_all=[ec, 'salt://ed.pub'])),
  ('refused-bare-no-signer', 'app/file', dict(bare, signature='salt://file.ec')),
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
good-after-bad:
  module.run:
    - gpg.verify:
      - filename: {{ pillar.root }}/detached
      - signature: {{ pillar.root }}/keys/two.sig
      - gnupghome: {{ pillar.root }}/keys
      - signed_by_any: {{ ours | json }}
