{% macro repo(id, line, file) %}
{{ id }}:
  pkgrepo.managed:
    - name: {{ line }}
    - file: /etc/apt/sources.list.d/{{ file }}
{%- endmacro %}

{{ repo('new', 'deb http://localhost/new stable main contrib', 'new.list') }}
    - humanname: For people
    - architectures: amd64,i386
    - comments: [Why it is here]

{{ repo('deb822', 'deb [arch=amd64 signed-by=/etc/apt/keyrings/armoured.asc] http://localhost/deb822 stable main', 'new.sources') }}
    - key_url: salt://key.asc
    - aptkey: false
    - refresh_db: false

{{ repo('dearmoured', 'deb [signed-by=/etc/apt/keyrings/binary.gpg] http://localhost/signed stable main', 'signed.list') }}
    - key_url: salt://key.asc
    - aptkey: false

{{ repo('changed', 'deb http://localhost/changed stable main non-free', 'changed.list') }}

{{ repo('paragraph', 'deb http://localhost/paragraph stable main contrib', 'paragraph.sources') }}

{{ repo('cleaned', 'deb http://localhost/dirty stable main', 'dirty.list') }}
    - clean_file: true

{{ repo('switched-off', 'deb http://localhost/off stable main', 'off.list') }}
    - disabled: true

{{ repo('contradiction', 'deb http://localhost/both stable main', 'both.list') }}
    - disabled: true
    - enabled: true

{{ repo('unsigned', 'deb http://localhost/unsigned stable main', 'unsigned.list') }}
    - aptkey: false

deb http://localhost/alone stable main: pkgrepo.absent
deb http://localhost/shared/ stable main: pkgrepo.absent
deb http://localhost/never stable main: pkgrepo.absent

demo:
  debconf.set:
    - data:
        demo/kept: {type: string, value: as it was}
        demo/switch: {type: boolean, value: true}
        demo/number: {type: string, value: 8}

answers:
  debconf.set_file:
    - source: salt://answers.jinja
    - template: jinja
    - context: {word: rendered}

no-answers:
  debconf.set_file:
    - source: salt://no-such-file
