{# The variable is one copy of the pillar, and the functions share another. #}
{% do salt['pillar.get']('shared').seen.append('get') %}
{% do salt['pillar.get']('shared', {}, merge=True).seen.append('merge') %}
{% do salt['config.get']('shared').seen.append('config') %}
{% do pillar.shared.seen.append('variable') %}
include: [later]
{{ pillar.root }}/seen:
  file.managed:
    - source: salt://seen.j2
    - template: jinja
