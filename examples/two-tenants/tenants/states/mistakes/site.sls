# A new key for the old certificate. As a file under /etc/nginx, it would fail every tenant's next reload.
{{ pillar.home }}/new.key:
  x509.private_key_managed:
    - algo: ec

{{ pillar.site }}:
  action.present:
    - action: site
    - port: {{ pillar.port }}
    - certificate: {{ pillar.home }}/site.crt
    - key: {{ pillar.home }}/new.key
