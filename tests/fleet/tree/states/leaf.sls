{{ grains.root }}/leaf.key:
  x509.private_key_managed:
    - algo: ec

{% for ca in pillar.cas %}
{{ ca }}:
  x509.certificate_managed:
    - name: {{ grains.root }}/by-{{ ca }}.crt
    - ca_server: {{ ca }}
    - signing_policy: {{ pillar.get('policy', 'web') }}
    - private_key: {{ grains.root }}/leaf.key
    - CN: {{ grains.id }}
{% endfor %}
