modules:
  _modules/shop_tools.py:
    digest: sha256:e53411db0a711a666f7a218d65330e1ccfdfec70f35602163ea3df9cd96919b9
    read: [/tmp/saltern-parity-*/python-files/root/**]
    functions: [test.echo]
    grains: [id, kernel]
    pillar: [shop]
  _states/stock.py:
    digest: sha256:c1bfe80e9af61cd858962eb324c5bc8e73b7baa5f496a38bd9f5bf826ce71b60
    write: [/tmp/saltern-parity-*/python-files/root/**]
    functions: [shop.read, file.managed]
    grains: [kernel]
    probes: [uname -s]
  _grains/site.py:
    digest: sha256:4eb504abf17d8f35675e79900a11aaddc0e44e0dc02e2811a8ddbc42f37a8568
    grains: [kernel]
  shelves.sls:
    digest: sha256:0d913422c3cd1e36507128794b57d1f460a43479f4a55976cb596ae033a9d2a8
    grains: [site]
    pillar: [root, shop]
  sign.tmpl:
    digest: sha256:97febd1a1172e546688f9cc182c20cfe1e628b8aee3346518dca741333414ef7
    functions: [shop.address]
    grains: [id, kernel]
    pillar: [shop]
  pillar:prices.sls:
    digest: sha256:9a5ef7e6ad42f24f93e43b9aa4126ab410c02f77e2b9ffb543e600635733568d
    grains: [site]
