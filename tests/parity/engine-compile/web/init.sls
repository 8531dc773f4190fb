include:
  - .conf.*
  - base: db

web-package:
  pkg.installed:
    - name: nginx
    - require_in: [web-service, {file: /etc/web/a.conf}]
web-service:
  test.nop:
    - watch: [{file: '/etc/web/*.conf'}]
    - require: [{sls: db}]
  cmd:
    - wait
    - name: reload
    - prereq: [db-schema]
