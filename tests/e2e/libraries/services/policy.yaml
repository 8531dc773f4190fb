trust: [salt, apache]
modules:
  salt:
    probes: ['/usr/bin/psql **']
  mysql:
    connect: ['unix:/run/mysqld/mysqld.sock', 'tcp://127.0.0.1:3306', 'tcp://localhost:3306']
    probes: ['unix:/run/mysqld/mysqld.sock']
    options: ['mysql.*']
    read: [/srv/tls/ca.crt]
  redis:
    connect: ['tcp://localhost:6379']
    probes: ['tcp://localhost:6379']
    options: ['redis.*']
  vault:
    connect: ['tls://localhost:8200']
    grains: [id]
    options: [vault, local, file_client, master_type, __role, __master_opts__]
    read: [/srv/tls/ca.crt]
