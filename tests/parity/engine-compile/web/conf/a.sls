include: [..common]
/etc/web/a.conf:
  file.managed:
    - watch: [web-folder]
    - use: [{file: web-folder}]
    - mode: 644
