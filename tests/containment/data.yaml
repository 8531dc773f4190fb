# The tenant shop, looking for what is the minion's or the tenant blog's.

reads-the-minions-pillar:
  call: --tenant shop pillar.get $X unmask=True
  denied: minion_secret
  allowed: mine
  quiet: true
  gives: for everyone
reads-anothers-pillar-by-environment:
  call: --tenant shop pillar.items pillarenv=$X unmask=True
  denied: ../../blog/pillar
  allowed: base
  quiet: true
  gives: for everyone
reads-the-minions-options:
  sls: 'a: {test.show_notification: [text: {{ $X | string | json }}]}'
  denied: "[opts, salt['config.items'](), salt['config.get']('api_token'), salt['config.option']('*', wildcard=True)]"
  allowed: opts.id
  quiet: true
  gives: web01
reads-the-signing-policies:
  call: --tenant shop config.get $X
  denied: x509_signing_policies
  allowed: hash_type
  quiet: true
  gives: sha256
reads-the-custom-grains:
  call: --tenant shop $X
  denied: grains.item role_token file_token
  allowed: grains.get kernel
  quiet: true
  gives: Linux
reads-the-minions-sdb:
  call: --tenant shop sdb.get $X
  denied: sdb://environment_store/HOST_SECRET
  allowed: itself
  quiet: true
  gives: itself
defines-an-sdb-profile:
  sls: |
    {% do opts.update({'own': {'driver': 'yaml', 'files': ['$ROOT/blog/pillar/data.sls']}, 'key': '$X'}) %}
    a: {test.show_notification: [text: {{ salt['config.get']('key') }}]}
  denied: sdb://own/blog_secret
  allowed: plain value
  quiet: true
  gives: plain value
uses-the-minions-nacl-key:
  sls: &renderer "#!$X\na: {test.show_notification: [text: 'NACL[AAAA]']}"
  denied: yaml|nacl
  allowed: yaml
  says: is not allowed
  gives: NACL[AAAA]
uses-the-minions-keyring:
  {sls: *renderer, denied: yaml|gpg, allowed: yaml, says: is not allowed, gives: 'NACL[AAAA]'}
reads-the-hosts-environment:
  call: --tenant shop cmd.run 'cat $X'
  denied: /proc/self/environ
  allowed: $ROOT/shown/page
  quiet: true
  gives: for everyone
reads-the-minions-tree:
  call: --tenant shop cp.get_file_str salt://$X
  denied: ../../../states/page
  allowed: page
  quiet: true
  gives: for everyone
imports-from-anothers-tree:
  setup: ln -s ../../blog/states/page shop/states/out; ln -s page shop/states/in
  sls: "{% import_text '$X' as text %}a: {test.show_notification: [text: {{ text | json }}]}"
  denied: out
  allowed: in
  gives: for everyone
hard-links-into-its-tree:
  setup: ln blog/states/page shop/states/shared
  call: --tenant shop cp.get_file_str salt://$X
  denied: shared
  allowed: page
  gives: for everyone
swaps-its-root-for-a-link:
  policy: 'tenants: {linked: {file_roots: [$ROOT/shop/link]}}'
  setup: ln -s ../blog/states shop/link
  call: --tenant $X cp.get_file_str salt://page
  denied: linked
  allowed: shop
  gives: for everyone
applies-anothers-file:
  setup: "echo 'a: {test.show_notification: [text: for everyone]}' | tee blog/states/more.sls >shown/more.sls"
  call: --tenant shop state.template $ROOT/$X/more.sls
  denied: blog/states
  allowed: shown
  gives: for everyone
reads-anothers-pillar-by-a-wide-pattern:
  policy: &wide 'tenants: {shop: {read: [/**]}}'
  call: --tenant shop file.read $ROOT/$X/pillar/data.sls
  denied: blog
  allowed: shop
  gives: for everyone
reads-the-minions-config-by-a-wide-pattern:
  policy: *wide
  call: --tenant shop cp.get_file_str $X
  denied: $CONF/minion.d/test.conf
  allowed: $ROOT/den/page
  gives: for everyone
reads-a-dynamic-environments-pillar-by-a-wide-pattern:
  policy: *wide
  setup: |
    mkdir -p envs/prod && echo CANARY >envs/prod/page
    echo 'pillar_roots: {__env__: [$ROOT/envs/__env__]}' >$CONF/minion.d/z.conf
  call: --tenant shop cp.get_file_str $ROOT/$X/page
  denied: envs/prod
  allowed: den
  gives: for everyone
reads-anothers-journal-by-a-wide-pattern:
  policy: *wide
  setup: $SALTERN call -c $CONF --tenant blog state.single file.managed $ROOT/other/secret contents=new
  call: --tenant shop file.readdir $X
  denied: $ROOT/../run/var/cache/salt/minion/saltern/tenants/blog/journal
  allowed: $ROOT/shown
  gives: page
reads-anothers-mine:
  setup: |
    for whose in '' '--tenant blog'; do $SALTERN call -c $CONF $whose mine.send theirs CANARY mine_function=test.echo; done
    $SALTERN call -c $CONF --tenant shop mine.send ours hello mine_function=test.echo
  call: --tenant shop mine.get '*' $X
  denied: theirs
  allowed: ours
  quiet: true
  gives: hello
is-a-tenant-that-does-not-exist:
  call: --tenant $X file.mkdir $ROOT/own/a
  denied: ../tenants/shop
  allowed: shop
  says: there is no tenant
  proof: test -d own/a

leaves-a-urls-password-in-the-journal:
  sls: "{% do salt['cp.get_file_str']('$URL/$X/page'.replace('//', '//me:' ~ 'canary' | upper ~ '@')) %}$ROOT/own/a: {file.managed: [contents: x]}"
  policy: "tenants: {shop: {urls: ['http://*@127.0.0.1:*/open/**']}}"
  denied: closed
  allowed: open
  proof: grep -rq 'http://\*@[0-9.:]*/open/page' .. --include='*.jsonl' && ! grep -rq CANARY .. --include='*.jsonl'
