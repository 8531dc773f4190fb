{% set ann, bob, old = '38EDDB1D083795AC', '7B9B4D0829E83CB7', 'F16C5D2D4A47BF9B' %}
{% macro local(home) %}
    - gnupghome: {{ pillar.root }}/{{ home }}
    - skip_keyserver: true
    - source: [salt://missing.asc, salt://hello.asc, salt://team.asc]
{% endmacro %}
one-of-a-file:
  gpg.present:
    - name: '{{ ann }}'
    - trust: ultimately
    {{ local('new') }}
into-a-keyring:
  gpg.present:
    - keys: ['{{ ann }}', '{{ bob }}']
    - keyring: {{ pillar.root }}/ring.gpg
    {{ local('new') }}
for-a-user:
  gpg.present:
    - name: '{{ bob }}'
    - user: carol
    - text: {{ salt['cp.get_file_str']('salt://team.asc') | json }}
not-in-the-file:
  gpg.present:
    - name: ABCDEF0123456789
    {{ local('new') }}
expired:
  gpg.present:
    - name: '{{ old }}'
    {{ local('full') }}
any-subkey-age:
  gpg.present:
    - name: '{{ ann }}'
    - subkey_maxage: false
    {{ local('full') }}
nowhere-to-look:
  gpg.present: [name: '{{ ann }}', skip_keyserver: true]
removed:
  gpg.absent:
    - keys: ['{{ bob }}', ABCDEF0123456789]
    - gnupghome: {{ pillar.root }}/full
