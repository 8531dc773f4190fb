{% load_yaml as states %}
tar: {source: 'salt://app.tar'}
gzip: {source: '{{ pillar.url }}/app.tar.gz', source_hash: '{{ pillar.url }}/SUMS', source_hash_update: true}
bzip2: {source: ['salt://none.tar', 'salt://app.tar.bz2'], trim_output: 2}
xz: {source: '{{ pillar.url }}/app.tar.xz', skip_verify: true, keep_source: false}
zip: {source: 'salt://app.zip'}
a/b/owned: {source: 'salt://app.zip', user: daemon, group: daemon, extract_perms: false}
linked: {source: 'salt://linked.tgz', overwrite: true, clean_parent: true}
stripped: {source: 'salt://app.tar.gz', options: z --strip-components=1 --no-same-owner, enforce_toplevel: false}
loose: {source: 'salt://loose.tar', enforce_toplevel: false}
forced: {source: 'salt://app.tar', force: true}
cleaned: {source: 'salt://app.tar', clean: true}
skipped: {source: 'salt://app.tar', if_missing: {{ pillar.root }}/present}
fails-misfit: {source: 'salt://app.tar'}
file: {source: 'salt://app.tar'}
fails-top-level: {source: 'salt://loose.tar'}
fails-hash: {source: '{{ pillar.url }}/loose.tar', source_hash: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
fails-no-hash: {source: '{{ pillar.url }}/app.tar'}
fails-nonsense: {source: 'salt://nonsense.tar'}
fails-no-source: {source: 'salt://none.tar'}
{% endload %}

{% for id, arguments in states.items() %}
{{ id }}:
  archive.extracted:
    - name: {{ pillar.root }}/{{ id }}
{% for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
{% endfor %}
{% endfor %}

{# The first run takes one release, and the second another, which only the later state accepts. #}
{% for id, strict in [('update', true), ('retried', false)] %}
{{ id }}:
  archive.extracted:
    - name: {{ pillar.root }}/retried
    - source: {{ pillar.url }}/latest.tar
    - source_hash: {{ salt['cp.hash_file']('salt://latest.tar').hsum | default('') }}
    - source_hash_update: true
    - enforce_toplevel: {{ strict }}
{% endfor %}
salt://release.sh: cmd.script
