# On a real host, each tenant has a user of its own. These two exist on any Linux.
tenants:
  shop:
    user: nobody
    file_roots: [/srv/tenants/shop/states]
    pillar_roots: [/srv/tenants/shop/pillar]
    functions: [file.*]
    write: [/srv/shop/**]
    limits: {memory: 64MiB, time: 30s, disk: 100MiB, jobs: 2}
  blog:
    user: daemon
    file_roots: [/srv/tenants/blog/states]
    pillar_roots: [/srv/tenants/blog/pillar]
    functions: [file.*]
    write: [/srv/blog/**]
    limits: {memory: 64MiB, time: 30s, disk: 100MiB, jobs: 1}
