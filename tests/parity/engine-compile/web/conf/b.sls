web-confs:
  file.managed:
    - user: web
    - names:
      - /etc/web/c.conf
      - /etc/web/b.conf:
        - user: root
      - /etc/web/c.conf
    - watch_in:
      - sls: db
