{% set folder = grains.shop_folder %}

shop-folder:
  file.directory:
    - name: {{ folder }}

{% for name in ['ca', 'server'] %}
{{ name }}-key:
  x509.private_key_managed:
    - name: {{ folder }}/{{ name }}.key
    - algo: ec
    - keysize: 256
    - require:
      - file: shop-folder
{% endfor %}

ca-certificate:
  x509.certificate_managed:
    - name: {{ folder }}/ca.crt
    - signing_private_key: {{ folder }}/ca.key
    - CN: Demo Root CA
    - basicConstraints: critical, CA:true
    - keyUsage: critical, keyCertSign
    - days_valid: 3650
    - require:
      - x509: ca-key

server-certificate:
  x509.certificate_managed:
    - name: {{ folder }}/server.crt
    - private_key: {{ folder }}/server.key
    - signing_private_key: {{ folder }}/ca.key
    - signing_cert: {{ folder }}/ca.crt
    - CN: {{ pillar.shop.host }}
    - subjectAltName: DNS:{{ pillar.shop.host }}
    - days_valid: 90
    - days_remaining: 30
    - require:
      - x509: ca-certificate
      - x509: server-key

# No mode is given, and the file holds a secret, so the host picks 0640.
shop-config:
  file.managed:
    - name: {{ folder }}/shop.conf
    - source: salt://shop/shop.conf.jinja
    - template: jinja
    - require:
      - x509: server-certificate

# Every machine has this package, so the state only checks.
coreutils:
  pkg.installed:
    - refresh: False
