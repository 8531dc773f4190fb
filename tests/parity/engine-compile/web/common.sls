web-folder:
  file.directory:
    - name: /etc/web
    - user: web
    - mode: 755
    - use_in: [{file: web-confs}]
    - order: last
