# Neither tenant may write under /etc, or stop nginx. Each gets its site and its unit from an action.
tenants:
  shop:
    user: shop
    file_roots: [/srv/tenants/shop/states]
    pillar_roots: [/srv/tenants/shop/pillar]
    functions: [file.*, x509.*, cron.*]
    read: [/etc/pki/tenants/ca.crt]
    write: [/srv/shop/**]
    commands: ['crontab **']
    sign: [{ca: /etc/pki/tenants/ca.key, names: ['*.shop.example'], max_days: 90}]
    actions:
      site: {name: ['*.shop.example'], port: [8100-8199], max: 5}
      service: {port: [8100-8199], max: 5}
    limits: {memory: 128MiB, time: 2m, disk: 8MiB, processes: 32}
  blog:
    user: blog
    file_roots: [/srv/tenants/blog/states]
    pillar_roots: [/srv/tenants/blog/pillar]
    functions: [file.*, x509.*, cron.*, cmd.run]
    read: [/etc/pki/tenants/ca.crt]
    write: [/srv/blog/**]
    commands: ['crontab **', /srv/blog/bin/*]
    sign: [{ca: /etc/pki/tenants/ca.key, names: ['*.blog.example'], max_days: 90}]
    actions:
      site: {name: ['*.blog.example'], port: [8200-8299], max: 5}
      service: {port: [8200-8299], max: 5}
    limits: {memory: 128MiB, time: 2m, disk: 8MiB, processes: 32}
