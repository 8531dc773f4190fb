site:
  file.absent:
    - name: /etc/nginx/sites-enabled/tenant.{{ action.id }}

certificate:
  file.absent:
    - name: /etc/nginx/tenants/{{ action.id }}.pem
    - require: [site]

nginx:
  service.running:
    - reload: true
    - watch: [site]
    - onlyif: [{fun: service.status, name: nginx}]
