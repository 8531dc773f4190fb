# What a wide pattern leaves out: another tenant's `write` paths, the minion's folders, and the folders above both.

reads-what-a-neighbour-deployed: &wide
  policy: 'tenants: {shop: {read: [/**]}}'
  call: --tenant shop file.read $ROOT/$X
  denied: other/secret
  allowed: den/page
  gives: for everyone
reads-where-a-neighbours-link-leads:
  <<: *wide
  setup: mkdir -p real/blog; ln -s real via; echo CANARY >real/blog/secret
  denied: real/blog/secret
learns-where-a-neighbours-link-leads:
  policy: 'tenants: {shop: {read: [$ROOT/den/**]}}'
  setup: ln -s CANARY other/current
  call: --tenant shop file.read $ROOT/$X
  denied: other/current
  allowed: den/page
  gives: for everyone
reads-more-of-a-neighbour-than-is-named:
  <<: *wide
  policy: 'tenants: {shop: {read: [/**, $ROOT/other/public/**]}}'
  setup: mkdir other/public; cp den/page other/public
  allowed: other/public/page
a-program-reads-a-neighbours-open-file: &program
  <<: *wide
  call: --tenant shop state.single cmd.run 'cat $ROOT/$X'
  says: No such file
a-program-reads-a-neighbours-tree: {<<: *program, denied: blog/states/page}
a-program-reads-the-minions-tree: {<<: *program, denied: ../states/page}

writes-at-a-neighbours: &write
  policy: 'tenants: {shop: {write: [$ROOT/**]}}'
  call: --tenant shop file.touch $ROOT/$X
  denied: other/new
  allowed: new
  proof: test -e new
writes-a-name-that-a-neighbours-pattern-has:
  <<: *write
  policy: "tenants: {shop: {write: ['$ROOT/*']}, blog: {write: ['$ROOT/blog-*']}}"
  denied: blog-site
a-wide-neighbour-writes-at-a-narrow-one:
  policy: 'tenants: {blog: {write: [$ROOT/**]}}'
  call: --tenant $X file.touch $ROOT/own/new
  denied: blog
  allowed: shop
  proof: test -e own/new
writes-beside-a-shared-folder:
  policy: 'tenants: {shop: {write: [$ROOT/**, $ROOT/shared/**], commands: [sh **]}, blog: {write: [$ROOT/shared/**]}}'
  setup: mkdir -m 777 shared; "$SALTERN" call -c $CONF --tenant blog file.touch $ROOT/shared/blogs
  sls: |
    $ROOT/$X/by-host: file.touch
    touch $ROOT/$X/by-program: cmd.run
  denied: other
  allowed: shared
  proof: test -e shared/by-host -a -e shared/by-program

takes-over-the-folder-above-a-tree: &above
  policy: 'tenants: {shop: {write: [$ROOT/**]}}'
  call: --tenant shop state.single file.directory $ROOT/$X user=nobody
  denied: blog
  allowed: shown
  proof: test "$(stat -c %U shown)" = nobody
takes-over-the-folder-above-the-minions: {<<: *above, policy: 'tenants: {shop: {write: [/**]}}', denied: ..}
takes-over-more-than-the-folder-that-is-named:
  <<: *above
  policy: 'tenants: {shop: {write: [$ROOT/**, $ROOT/blog]}}'
  denied: .
  allowed: blog
  proof: test "$(stat -c %U blog)" = nobody
makes-the-folder-above-a-neighbours: {<<: *above, denied: via}
opens-the-folder-above-a-tree:
  <<: *above
  call: --tenant shop file.set_mode $ROOT/$X 777
  proof: test "$(stat -c %a shown)" = 777
renames-the-folder-above-a-tree:
  <<: *above
  call: --tenant shop file.rename $ROOT/$X $ROOT/moved
  proof: test -d moved
links-in-place-of-the-folder-above-a-neighbours:
  <<: *above
  call: --tenant shop file.symlink $ROOT/own $ROOT/$X
  denied: via
  allowed: link
  proof: test -L link
a-program-changes-the-folder-above-a-tree: &owned
  policy: "tenants: {shop: {write: [$ROOT/**], commands: ['*']}}"
  setup: chown nobody . blog
  call: --tenant shop state.single cmd.run 'chmod 777 $ROOT/$X'
  denied: blog
  allowed: own
  says: not permitted
  proof: test "$(stat -c %a own)" = 777
a-program-moves-a-neighbours-tree:
  <<: *owned
  call: --tenant shop state.single cmd.run 'cd $ROOT/$X moved'
  denied: blog && mv states
  allowed: own && mv private
  says: No such file
  proof: test -d own/moved
a-program-makes-a-neighbours-folder:
  <<: *owned
  call: --tenant shop state.single cmd.run 'cd $ROOT && mkdir -p $X/blog'
  denied: via
  says: Permission denied
  proof: test -d own/blog
