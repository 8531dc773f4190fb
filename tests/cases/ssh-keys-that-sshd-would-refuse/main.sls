{% set key = 'AAAAC3NzaC1lZDI1NTE5AAAAIE+o/wCD2s68MAu2FlnH2mitoyChm06aiTLWRMHv4TMy' %}
{% set folded = key[:40] ~ ' ' ~ key[40:] %}
{% for id, function, name, options in [
  ('folded', 'present', folded, []), ('folded-absent', 'absent', folded, []), ('unquoted', 'present', key, ['from=192.0.2.1']),
] %}
{{ id }}:
  ssh_auth.{{ function }}:
    - name: {{ name }}
    - options: {{ options | tojson }}
    - user: {{ grains.username }}
    - config: {{ pillar.root }}/keys
{% endfor %}
{% for id, fingerprint in {'right': 'SHA256:cb5YIdfQRzHQRQvCxDWrgxR/Oevk6Bh/9GH+R0IYsa8', 'wrong': 'SHA256:AAAA'}.items() %}
{{ id }}:
  ssh_known_hosts.present:
    - key: {{ key }}
    - enc: ssh-ed25519
    - fingerprint: {{ fingerprint }}
    - hash_known_hosts: false
    - config: {{ pillar.root }}/known
{% endfor %}
