{% set root = pillar.root %}
no-source:
  file.managed: [name: {{ root }}/copy, source: {{ root }}/none]
no-patch:
  file.patch: [name: {{ root }}/text, source: 'salt://none']
rejected:
  file.patch: [name: {{ root }}/text, source: 'salt://diff', reject_file: {{ root }}/rejects]
no-time:
  file.touch: [name: {{ root }}/text, atime: noon]
no-folder:
  x509.private_key_managed: [name: {{ root }}/none/key, algo: ec]
backed-up:
  module.run:
    - state.single: [file.directory, {{ root }}/text, backupname: {{ root }}/earlier, force: true, test: true, concurrent: true]
