greeting: hello
db_password: plum-Orchard-4471
tier: {{ 'front' if grains.id.startswith('web') else 'back' }}
x509_signing_policies:
{% for name, minions in [('web', 'web*'), ('compound', 'G@id:web01'), ('db', 'db*')] %}
  {{ name }}:
    minions: {{ minions }}
    signing_private_key: {{ grains.root }}/ca.key
    signing_cert: {{ grains.root }}/ca.crt
    basicConstraints: critical, CA:false
    days_valid: 365
{% endfor %}
