# An application with a certificate, a unit, a site and a cron job. Each tenant has its own copy of this tree.
{% set home = pillar.home %}

{{ home }}/www/index.html:
  file.managed:
    - contents: <h1>{{ pillar.title }}</h1>
    - makedirs: true

program:
  file.managed:
    - name: {{ home }}/bin/serve
    - mode: '0755'
    - makedirs: true
    - contents: |
        #!/bin/sh
        exec busybox httpd -f -p "127.0.0.1:$PORT" -h {{ home }}/www

web:
  action.present:
    - action: service
    - program: {{ home }}/bin/serve
    - port: {{ pillar.port }}
    - watch: [program]

{{ home }}/site.key:
  x509.private_key_managed:
    - algo: ec

certificate:
  x509.certificate_managed:
    - name: {{ home }}/site.crt
    - private_key: {{ home }}/site.key
    - signing_private_key: /etc/pki/tenants/ca.key
    - signing_cert: /etc/pki/tenants/ca.crt
    - CN: {{ pillar.site }}
    - subjectAltName: [dns: {{ pillar.site }}]
    - days_valid: 90
    - days_remaining: 30

{{ pillar.site }}:
  action.present:
    - action: site
    - port: {{ pillar.port }}
    - certificate: {{ home }}/site.crt
    - key: {{ home }}/site.key
    - require: [web, certificate]

date >{{ home }}/www/updated.txt:
  cron.present:
    - identifier: updated
    - user: {{ home.split('/') | last }}
