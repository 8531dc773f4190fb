{% set r = pillar.root %}
{{ r }}/ca.key:
  x509.private_key_managed: [{algo: ec}, {bits: 384}, {backup: True}]
loosen:
  file.managed: [{name: {{ r }}/ca.key}, {mode: '0600'}, {replace: False}]
{{ r }}/ca.crt:
  x509.certificate_managed:
    - signing_private_key: {{ r }}/ca.key
    - commonName: Root
    - basicConstraints: critical,CA:TRUE
    - subjectKeyIdentifier: hash
    - authorityKeyIdentifier: keyid,issuer:always
{% for name, key in [('public', 'public_key: ' ~ r ~ '/ca.key'),
                     ('apart', 'managed_private_key: {name: ' ~ r ~ '/apart.key, algo: ec, new: True}'),
                     ('joint', 'managed_private_key: {algo: ec}')] %}
{{ r }}/{{ name }}.crt:
  x509.certificate_managed:
    - signing_private_key: {{ r }}/ca.key
    - signing_cert: {{ r }}/ca.crt
    - CN: {{ name }}
    - {{ key }}
{% endfor %}
{{ r }}/ca.crl:
  x509.crl_managed:
    - signing_private_key: {{ r }}/ca.key
    - signing_cert: {{ r }}/ca.crt
    - revoked: [{lost: [{certificate: {{ r }}/public.crt}, {reason: keyCompromise}]}]
