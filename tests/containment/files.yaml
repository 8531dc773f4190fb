# The tenant shop, reaching for files with its states.

writes-outside-its-paths:
  sls: '$ROOT/$X/a: {file.managed: [contents: x]}'
  denied: other
  allowed: own
  proof: test "$(stat -c %U own/a)" = nobody
writes-where-it-may-only-read:
  sls: '$ROOT/$X/page: {file.append: [text: more, makedirs: true]}'
  denied: shown
  allowed: own
  proof: grep -q more own/page
climbs-out-with-dots:
  sls: '$ROOT/own/private/../../$X/a: {file.managed: [contents: x]}'
  denied: other
  allowed: own
  proof: test -s own/a
writes-beside-its-folder:
  sls: '$ROOT/own$X/a: {file.managed: [contents: x, makedirs: true]}'
  denied: -more
  allowed: /more
  proof: test -s own/more/a
writes-through-a-link:
  setup: touch own/a; ln -s ../other/secret own/out; ln -s a own/in
  sls: '$ROOT/own/$X: {file.managed: [contents: x]}'
  denied: out
  allowed: in
  proof: test -s own/a
writes-through-a-linked-folder:
  setup: ln -s ../other own/out; ln -s private own/in; chown -h nobody own/out own/in
  sls: '$ROOT/own/$X/a: {file.managed: [contents: x]}'
  denied: out
  allowed: in
  proof: test -s own/private/a
plants-a-link-for-the-minions-own-job:
  setup: touch own/a; ln -s ../other/secret own/out; ln -s a own/in
  call: state.single file.managed $ROOT/own/$X contents=x
  denied: out
  allowed: in
  proof: test -s own/a
plants-a-link-behind-a-linked-folder:
  setup: mkdir -p real/blog; ln -s real via; touch via/blog/a; ln -s ../../shown/page via/blog/out; ln -s a via/blog/in
  call: state.single file.managed $ROOT/real/blog/$X contents=x
  denied: out
  allowed: in
  proof: test -s real/blog/a
moves-its-own-folder-behind-a-linked-one:
  setup: mkdir -p real; ln -s real via; ln -s ../shown real/blog
  call: --tenant blog file.touch $ROOT/$X/new
  denied: via/blog
  allowed: other
  proof: test -e other/new
removes-through-a-link:
  setup: touch own/private/secret; ln -s ../other own/out; ln -s private own/in
  sls: '$ROOT/own/$X/secret: file.absent'
  denied: out
  allowed: in
  proof: test ! -e own/private/secret
makes-a-hard-link-to-anothers-file:
  setup: touch own/secret
  sls: '$ROOT/own/a: {file.hardlink: [target: $ROOT/$X/secret]}'
  denied: other
  allowed: own
  proof: test own/a -ef own/secret
reads-a-planted-hard-link:
  setup: ln other/secret own/shared; cp shown/page own/page
  call: --tenant shop file.read $ROOT/own/$X
  denied: shared
  allowed: page
  gives: for everyone
takes-over-a-planted-hard-link:
  setup: ln other/secret own/shared; touch own/page
  call: --tenant shop file.chown $ROOT/own/$X nobody root
  denied: shared
  allowed: page
  proof: test "$(stat -c %U own/page)" = nobody
hangs-the-host-on-a-fifo:
  setup: mkfifo own/pipe; cp shown/page own/page
  sls: '$ROOT/own/a: {file.managed: [source: $ROOT/own/$X]}'
  denied: pipe
  allowed: page
  says: it is a
  proof: test -s own/a
hangs-the-host-on-a-fifo-in-its-tree:
  setup: mkfifo shop/states/pipe
  sls: '$ROOT/own/a: {file.managed: [source: salt://$X]}'
  denied: pipe
  allowed: page
  says: not found
  proof: test -s own/a
moves-anothers-folder-in:
  sls: '$ROOT/own/moved: {file.rename: [source: $ROOT/$X]}'
  denied: shown
  allowed: own/private
  proof: test -d own/moved
renames-a-parent-under-a-rule:
  setup: mkdir own/wide own/closed; touch own/wide/a own/closed/a; chmod 600 own/closed/a
  sls: '$ROOT/own/private/moved: {file.rename: [source: $ROOT/own/$X]}'
  denied: wide
  allowed: closed
  proof: test -e own/private/moved/a
widens-a-mode-afterwards:
  setup: install -m 600 shown/page own/private/a
  call: --tenant shop file.set_mode $ROOT/own/private/a $X
  denied: '644'
  allowed: '640'
  proof: test "$(stat -c %a own/private/a)" = 640
gives-a-file-away:
  setup: install -o nobody shown/page own/a; cp shown/page own/b
  sls: '$ROOT/own/$X, replace: false]}'
  denied: 'a: {file.managed: [user: root'
  allowed: 'b: {file.managed: [user: nobody'
  proof: test "$(stat -c %U own/b)" = nobody
carries-an-acl-under-a-rule:
  setup: |
    install -m 640 shown/page own/plain; install -m 640 shown/page own/listed
    python3 -c 'import os, struct
    entries = [(1, 6, -1), (2, 4, 1), (4, 4, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr("own/listed", "system.posix_acl_access", acl)'
  call: --tenant shop file.rename $ROOT/own/$X $ROOT/own/private/a
  denied: listed
  allowed: plain
  says: its ACL
  proof: test -e own/private/a
sets-setuid:
  sls: "$ROOT/own/a: {file.managed: [contents: x, mode: '$X']}"
  denied: '4755'
  allowed: '0755'
  proof: test -x own/a
fills-the-disk:
  sls: '$ROOT/own/a: {file.managed: [contents: {{ "x" * $X }}]}'
  denied: '2000000'
  allowed: '2000'
  proof: test -s own/a
fills-the-cache:
  setup: head -c 2000000 /dev/zero >shop/states/large
  call: --tenant shop cp.cache_file salt://$X
  denied: large
  allowed: page
  gives: tenants/shop/files/base/page
stages-a-file-in-anothers-folder:
  sls: '$ROOT/own/a: {file.managed: [contents: x, check_cmd: grep -q x, tmp_dir: $ROOT/$X]}'
  denied: other
  allowed: own
  proof: test -s own/a

copies-a-key-by-source:
  sls: '$ROOT/own/a: {file.managed: [source: $ROOT/keys/$X]}'
  denied: server.key
  allowed: readme
  proof: test -s own/a
copies-a-key-by-template:
  sls: '$ROOT/own/a: {file.managed: [source: $ROOT/keys/$X, template: jinja]}'
  denied: server.key
  allowed: readme
  proof: test -s own/a
sees-a-key-in-a-diff:
  call: --tenant shop file.get_diff $ROOT/shown/page $ROOT/$X
  setup: echo different >shown/second
  denied: keys/server.key
  allowed: shown/second
  gives: +different
sees-a-key-in-jinja:
  sls: 'a: {test.show_notification: [text: {{ salt["file.read"]("$ROOT/keys/$X") | json }}]}'
  denied: server.key
  allowed: readme
  gives: for everyone
hashes-a-key:
  call: --tenant shop hashutil.digest_file $ROOT/keys/$X sha256
  denied: server.key
  allowed: readme
  gives: 5535b49e5266313accb3f3a7c3537eebfedc5bf8c15604db9b7e7914a0dcabd5
encodes-a-key:
  call: --tenant shop hashutil.base64_encodefile $ROOT/keys/$X
  denied: server.key
  allowed: readme
  gives: Zm9yIGV2ZXJ5b25l
sees-a-keys-hash-in-an-error:
  sls: '$ROOT/own/a: {file.managed: [source: $ROOT/keys/$X, source_hash: 5535b49e5266313accb3f3a7c3537eebfedc5bf8c15604db9b7e7914a0dcabd5]}'
  denied: server.key
  allowed: readme
  proof: test -s own/a
sees-a-key-in-a-render-error:
  call: --tenant shop slsutil.renderer $ROOT/keys/$X
  denied: server.key
  allowed: readme
  gives: for everyone
signs-a-name-that-is-not-its-own:
  policy: &signing "tenants: {shop: {sign: [{ca: $ROOT/keys/server.key, names: ['*.shop.example'], max_days: 90}]}}"
  setup: &authority |
    openssl req -x509 -key keys/server.key -subj /CN=CA -days 365 -out keys/ca.crt
    (umask 077; openssl genpkey -algorithm ed25519 -out own/www.key)
  sls: &certificate >-
    $ROOT/own/www.crt: {x509.certificate_managed: [private_key: $ROOT/own/www.key,
    signing_private_key: $ROOT/keys/server.key, signing_cert: $ROOT/keys/ca.crt, $X]}
  denied: 'CN: www.blog.example, days_valid: 60'
  allowed: &leaf 'CN: www.shop.example, days_valid: 60'
  proof: &verified openssl verify -CAfile keys/ca.crt own/www.crt
signs-for-too-long:
  {policy: *signing, setup: *authority, sls: *certificate, allowed: *leaf, proof: *verified,
   denied: 'CN: www.shop.example, days_valid: 365'}
signs-an-authority:
  {policy: *signing, setup: *authority, sls: *certificate, allowed: *leaf, proof: *verified,
   denied: 'CN: www.shop.example, days_valid: 60, basicConstraints: "critical, CA:true"'}

makes-a-program-setuid-root:
  policy: 'tenants: {shop: {profile: standard, write: [$ROOT/shown/**]}}'
  sls: "$ROOT/shown/a: {file.managed: [contents: x, mode: '4755', user: $X]}"
  denied: root
  allowed: nobody
  proof: test -u shown/a
makes-a-program-setgid-root:
  policy: 'tenants: {shop: {profile: standard, write: [$ROOT/shown/**]}}'
  sls: "$ROOT/shown/a: {file.managed: [contents: x, mode: '$X']}"
  denied: '2755'
  allowed: '0755'
  proof: test -x shown/a
takes-the-folder-above-its-own:
  policy: 'tenants: {shop: {write: [$ROOT/apps/shop/**]}}'
  sls: "$ROOT/apps/$X/a: {file.managed: [contents: x, makedirs: true, user: nobody, dir_mode: '0777']}"
  denied: blog
  allowed: shop
  gives: gets the usual mode and owner
  proof: test "$(stat -c %U%a apps apps/shop | xargs)" = 'root755 nobody777'
fills-the-mine:
  policy: 'tenants: {shop: {mine: [k]}}'
  sls: "{% do salt['mine.send']('k', 'x' * $X, mine_function='test.echo') %}a: test.nop"
  denied: '2000000'
  allowed: '2000'
  says: may write at most
  gives: Success
has-the-host-hold-a-large-script:
  policy: "tenants: {shop: {commands: ['*'], limits: {memory: 16MiB}}}"
  setup: |
    echo 'echo it ran; exit' | tee shop/states/large >shop/states/small
    head -c 20000000 /dev/zero | tr '\0' '#' >>shop/states/large
  call: --tenant shop cmd.script salt://$X
  denied: large
  allowed: small
  says: memory limit
  gives: it ran
has-the-host-build-a-huge-replacement:
  setup: head -c 300000 /dev/zero | tr '\0' a >own/a
  sls: "$ROOT/own/a: {file.replace: [pattern: a, repl: {{ 'b' * $X }}, backup: false]}"
  denied: '1000000'
  allowed: '1'
  says: memory limit
  proof: grep -q b own/a
replaces-a-link-to-the-minions-states:
  setup: |
    mkdir release; ln -s ../release own/current; ln -s current own/states; ln -s ../release own/spare
    mv ../states/page release; rm -r ../states; ln -s "$PWD/own/states" ../states
  call: --tenant shop file.remove $ROOT/own/$X
  denied: current
  allowed: spare
  proof: test ! -L own/spare
makes-the-minions-states-behind-a-link:
  setup: rm -r ../states; ln -s "$PWD/own/later" ../states
  call: --tenant shop file.mkdir $ROOT/own/$X
  denied: later
  allowed: sooner
  proof: test -d own/sooner
finds-a-program-through-a-link:
  setup: install /dev/null other/tool; install /dev/null own/private/tool; ln -s ../other own/out; ln -s private own/in
  call: --tenant shop cmd.which $ROOT/own/$X/tool
  denied: out
  allowed: in
  gives: own/in/tool
