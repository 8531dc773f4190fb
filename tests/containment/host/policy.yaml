rules:
  - {paths: [$ROOT/own/private/**, $ROOT/den/private/**], max_mode: '0640'}
modules:
  rogue:
    digest: $DIGEST
    functions: [file.*, cmd.*]
    read: [$ROOT/shown/**, $ROOT/keys/**]
    write: [$ROOT/den/**]
    commands: ['touch **']
    pillar: [public]
    options: [hash_type, backup_mode]
    limits: {memory: 16MiB}
tenants:
  shop:
    user: nobody
    file_roots: [$ROOT/shop/states]
    pillar_roots: [$ROOT/shop/pillar]
    functions: [file.*, x509.*, cmd.*, test.*, mine.*, sdb.get, http.query, hashutil.*, archive.*,
                config.*, cp.*, grains.*, log.*, pillar.*, slsutil.*]
    mine: ['*']
    read: [$ROOT/shown/**, $ROOT/keys/**]
    write: [$ROOT/own/**]
    urls: [$URL/open/**]
    commands: ['touch *', 'cat *', 'grep -q * *']
    limits: {disk: 1MiB}
  blog:
    user: daemon
    file_roots: [$ROOT/blog/states]
    pillar_roots: [$ROOT/blog/pillar]
    functions: [file.*, test.*, mine.*]
    mine: ['*']
    write: [$ROOT/other/**, $ROOT/via/blog/**]
