{% set home = pillar.root ~ '/keys' %}
{% macro call(function, result) %}
{{ function }}:
  module.run:
    - creates: {{ pillar.root }}/{{ result }}
    - gpg.{{ function }}:
        - gnupghome: {{ home }}
        - use_passphrase: true
        {%- for name, value in kwargs.items() %}
        - {{ name }}: {{ value | json }}
        {%- endfor %}
{% endmacro %}
{% macro convert(function, from, to) %}
{{ call(function, to, filename=pillar.root ~ '/' ~ from, output=pillar.root ~ '/' ~ to, **kwargs) }}
{% endmacro %}
{{ call('create_key', 'keys', key_length=2048, name_real='Ann') }}
{{ convert('encrypt', 'plain', 'sealed', recipients='Ann') }}
{{ convert('decrypt', 'sealed', 'opened') }}
{{ convert('sign', 'plain', 'signed') }}
{{ call('export_key', 'secret.asc', keyids='Ann', secret=true, output=pillar.root ~ '/secret.asc') }}
