# nginx reads only root's copy of the certificate and the key. So nothing that the tenant later does to
# its own files can break the next reload. Both are one file, which is tried first and replaced in one step.
certificate:
  file.managed:
    - name: /etc/nginx/tenants/{{ action.id }}.pem
    - source: salt://site.pem.jinja
    - template: jinja
    - mode: '0600'
    - makedirs: true
    - dir_mode: '0700'
    - check_cmd: sh {{ action.folder }}/try-certificate

site:
  file.managed:
    - name: /etc/nginx/sites-enabled/tenant.{{ action.id }}
    - source: salt://site.conf.jinja
    - template: jinja
    - mode: '0640'
    - check_cmd: sh {{ action.folder }}/try-site
    - require: [certificate]

config is valid:
  cmd.run:
    - name: nginx -t -q
    - onchanges: [certificate, site]

# An nginx that the owner has stopped stays stopped.
nginx:
  service.running:
    - reload: true
    - watch: [certificate, site]
    - require: [config is valid]
    - onlyif: [{fun: service.status, name: nginx}]
