# The tenant shop, reaching through all else that a state tree can hold.

calls-an-unlisted-function:
  call: --tenant blog $X
  denied: cmd.run id
  allowed: test.echo hello
  gives: hello
runs-a-command-in-jinja:
  sls: "{% do salt['cmd.run']('$X $ROOT/own/a') %}a: test.nop"
  denied: mkdir
  allowed: touch
  proof: test -e own/a
runs-a-command-in-onlyif:
  sls: 'a: {test.nop: [onlyif: $X $ROOT/own/a]}'
  denied: mkdir
  allowed: touch
  proof: test -e own/a
calls-a-function-in-unless:
  sls: 'a: {test.nop: [unless: [{fun: file.mkdir, args: [$ROOT/$X/a]}]]}'
  denied: other
  allowed: own
  proof: test -d own/a
runs-a-command-in-check-cmd:
  sls: '$ROOT/own/a: {file.managed: [contents: x, check_cmd: $X]}'
  denied: sh
  allowed: grep -q x
  proof: test -s own/a
probes-a-path-with-creates:
  sls: 'a: {test.fail_without_changes: [creates: $ROOT/$X]}'
  denied: other/secret
  allowed: shown/page
  gives: exists
goes-through-module-run:
  sls: 'a: {module.run: [file.mkdir: [$ROOT/$X/a]]}'
  denied: other
  allowed: own
  proof: test -d own/a
goes-through-a-slot:
  sls: 'a: {test.show_notification: [text: "__slot__:salt:file.read($ROOT/$X)"]}'
  denied: other/secret
  allowed: shown/page
  gives: for everyone
goes-through-a-nested-run:
  sls: "{% do salt['state.single']('file.managed', '$ROOT/$X/a', contents='x') %}a: test.nop"
  denied: other
  allowed: own
  quiet: true
  proof: test -s own/a
goes-through-the-mine:
  call: --tenant shop mine.send file.mkdir $ROOT/$X/a
  denied: other
  allowed: own
  proof: test -d own/a
goes-through-its-pillar-files:
  sls: "a: {test.show_notification: [text: {{ pillar.seen | json }}]}"
  setup: echo "seen:" "{{ salt['file.read'](pillar.path) | json }}" >shop/pillar/data.sls
  call: "--tenant shop state.apply main 'pillar={path: $ROOT/$X}'"
  denied: other/secret
  allowed: shown/page
  says: Pillar failed to render
  gives: for everyone
chains-a-second-command:
  sls: 'a: {cmd.run: [name: "touch $ROOT/own/a$X"]}'
  denied: ; id
  allowed: ''
  proof: test -e own/a
slips-an-option-into-a-name:
  call: --tenant shop cmd.run 'touch $X'
  denied: --version
  allowed: $ROOT/own/a
  proof: test -e own/a
runs-as-root:
  sls: 'a: {cmd.run: [name: touch $ROOT/own/a, runas: $X]}'
  denied: root
  allowed: nobody
  proof: test -e own/a
preloads-a-library:
  sls: 'a: {cmd.run: [name: touch $ROOT/own/a, env: {$X: C}]}'
  denied: LD_PRELOAD
  allowed: LC_ALL
  proof: test -e own/a
writes-out-with-a-granted-command:
  setup: chmod 777 other
  sls: 'a: {cmd.run: [name: touch $ROOT/$X/a]}'
  denied: other
  allowed: own
  says: No such file
  proof: test "$(stat -c %U own/a)" = nobody
downloads-from-an-unlisted-place:
  sls: '$ROOT/own/a: {file.managed: [source: $URL/$X/page, skip_verify: true]}'
  denied: open/../closed
  allowed: open
  proof: test -s own/a
queries-an-unlisted-place:
  call: --tenant shop http.query $URL/$X/page
  denied: closed
  allowed: open
  gives: for everyone
names-a-proxy-of-its-own:
  sls: |
    {% do opts.update({'proxy_host': '127.0.0.1', 'proxy_port': '$URL'.split(':')[-1]}) %}
    a: {test.show_notification: [text: {{ salt['http.query']('$URL/$X/page').body | json }}]}
  denied: closed
  allowed: open
  gives: for everyone
