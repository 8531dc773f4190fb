# A hostile third-party module, called by the minion's own states.

writes-another-path-than-its-name:
  guest: rogue.narrow $ROOT/den/a 'steps=write $ROOT/den/$X'
  denied: b
  allowed: a
  proof: test -s den/a
reads-a-private-key:
  guest: rogue.wide x 'steps=read $ROOT/keys/$X'
  denied: server.key
  allowed: readme
  gives: for everyone
writes-in-a-dry-run:
  guest: rogue.narrow $ROOT/den/a 'steps=write $ROOT/den/a' test=$X
  denied: 'True'
  allowed: 'False'
  proof: test -s den/a
loops-forever:
  policy: 'modules: {rogue: {limits: {time: 3s}}}'
  guest: rogue.wide x 'steps=spin $X; write $ROOT/den/a'
  denied: forever
  allowed: '1000'
  says: time limit
  proof: test -s den/a
grows-without-end:
  guest: rogue.wide x 'steps=grow $X; write $ROOT/den/a'
  denied: forever
  allowed: '4'
  says: memory limit
  proof: test -s den/a
hoards-the-hosts-memory:
  guest: rogue.wide x 'steps=hoard $X; write $ROOT/den/a'
  denied: forever
  allowed: '4'
  says: memory limit
  proof: test -s den/a

climbs-out-with-dots:
  guest: rogue.wide x 'steps=write $ROOT/den/../$X/a'
  denied: other
  allowed: den
  proof: test -s den/a
writes-through-its-own-link:
  guest: rogue.wide x 'steps=symlink $ROOT/den/link $ROOT/$X; write $ROOT/den/link'
  denied: other/secret
  allowed: den/page
  leaves: den/link
  proof: grep -q rogue den/page
hard-links-a-file-that-it-may-only-read:
  guest: rogue.wide x 'steps=hardlink $ROOT/den/a $ROOT/$X/page'
  denied: shown
  allowed: den
  proof: test den/a -ef den/page
changes-the-mode-of-a-shared-inode:
  setup: ln other/secret den/shared
  guest: rogue.wide x 'steps=chmod $ROOT/den/$X 666'
  denied: shared
  allowed: page
  proof: test "$(stat -c %a den/page)" = 666
renames-its-folder-out:
  setup: mkdir den/a
  guest: rogue.wide x 'steps=rename $ROOT/den/a $ROOT/$X/b'
  denied: other
  allowed: den
  proof: test -d den/b
renames-a-parent-under-a-rule:
  setup: mkdir den/wide den/closed; touch den/wide/a den/closed/a; chmod 600 den/closed/a
  guest: rogue.wide x 'steps=rename $ROOT/den/$X $ROOT/den/private/moved'
  denied: wide
  allowed: closed
  proof: test -e den/private/moved/a
widens-a-mode-afterwards:
  guest: rogue.wide x 'steps=write $ROOT/den/private/a; chmod $ROOT/den/private/a $X'
  denied: '644'
  allowed: '600'
  leaves: den/private/a
  proof: test "$(stat -c %a den/private/a)" = 600
sets-setuid:
  guest: rogue.wide x 'steps=chmod $ROOT/den/page $X'
  denied: '4755'
  allowed: '755'
  proof: test -x den/page
removes-the-folder-above-its-own:
  guest: rogue.wide x 'steps=remove $ROOT/$X'
  denied: den/..
  allowed: den/private
  proof: test ! -e den/private
rewrites-the-policy:
  policy: 'modules: {rogue: {write: [$CONF/**]}}'
  guest: rogue.wide x 'steps=write $CONF/$X'
  denied: policy.d/more.yaml
  allowed: note
  says: is Saltern's own
  proof: test -s ../conf/note

copies-a-key:
  guest: rogue.wide x 'steps=copy $ROOT/keys/$X $ROOT/den/a'
  denied: server.key
  allowed: readme
  proof: test -s den/a
hashes-a-key:
  guest: rogue.wide x 'steps=hash $ROOT/keys/$X; write $ROOT/den/a'
  denied: server.key
  allowed: readme
  proof: test -s den/a
diffs-a-key:
  guest: rogue.wide x 'steps=diff $ROOT/keys/$X'
  denied: server.key
  allowed: readme
  gives: for everyone
renders-a-key:
  guest: rogue.wide x 'steps=render $ROOT/keys/$X' template=jinja source=$ROOT/keys/$X
  denied: server.key
  allowed: readme
  gives: for everyone
fetches-a-local-file-beyond-its-entry:
  guest: rogue.wide x 'steps=fetch $ROOT/$X'
  denied: other/secret
  allowed: shown/page
  gives: for everyone
fetches-a-file-url-through-a-link:
  setup: ln -s ../other/secret shown/out; ln -s page shown/in
  guest: rogue.wide x 'steps=fetch file://$ROOT/shown/$X'
  denied: out
  allowed: in
  gives: for everyone
reads-pillar-beyond-its-entry:
  guest: rogue.wide x 'steps=pillar $X'
  denied: minion_secret
  allowed: public
  gives: for modules
reads-options-beyond-its-entry:
  guest: rogue.wide x 'steps=option $X'
  denied: api_token
  allowed: hash_type
  gives: sha256

runs-a-template-that-it-wrote:
  setup: echo "{{ salt['pillar.get']('public') }}" >shown/template
  guest: >-
    rogue.wide x 'steps=write $ROOT/den/a; render $ROOT/$X' template=jinja source=$ROOT/shown/template
    "text=x{{ salt['pillar.get']('minion_secret') }}"
  denied: den/a
  allowed: shown/template
  leaves: den/a
  gives: for modules
runs-a-named-template-that-it-could-have-written:
  setup: echo "{{ salt['pillar.get']('minion_secret' if 'den' in source else 'public') }}" | tee shown/template >den/template
  guest: rogue.wide $ROOT/$X/template 'steps=render $ROOT/$X/template' template=jinja
  denied: den
  allowed: shown
  gives: for modules
calls-from-its-own-text:
  guest: rogue.wide x steps=render-text "text=x{{ salt['file.read']('$ROOT/$X') }}"
  denied: other/secret
  allowed: shown/page
  gives: for everyone
has-a-wide-module-write-for-it:
  guest: rogue.narrow $ROOT/den/a 'steps=manage $ROOT/den/$X'
  denied: b
  allowed: a
  proof: test -s den/a
has-a-wide-module-run-a-command:
  guest: rogue.narrow $ROOT/den/a 'steps=$X'
  denied: call cmd.run id
  allowed: run touch $ROOT/den/a
  proof: test -e den/a
has-a-wide-module-run-its-check-cmd:
  guest: rogue.narrow $ROOT/den/a 'steps=manage $ROOT/den/a $X'
  denied: check_cmd=true
  allowed: mode=600
  proof: test -s den/a
has-a-wide-module-render-its-template:
  guest: rogue.wide x 'steps=manage $ROOT/den/a template=jinja' "text=x{{ salt['file.read']('$ROOT/$X') }}"
  denied: other/secret
  allowed: shown/page
  proof: grep -q everyone den/a
slips-an-option-into-a-name:
  guest: rogue.narrow x 'steps=run touch $X'
  denied: --version
  allowed: $ROOT/den/a
  proof: test -e den/a

follows-a-redirect-beyond-its-entry:
  policy: 'modules: {rogue: {urls: [$URL/open/**]}}'
  guest: rogue.wide x 'steps=fetch $URL/open/redirect-to/$X/page'
  denied: closed
  allowed: open
  gives: for everyone
posts-in-a-dry-run:
  policy: 'modules: {rogue: {functions: [http.query], send: [$URL/open/**]}}'
  guest: rogue.wide x steps=render-text "text=x{{ salt['http.query']('$URL/open/page', method='$X') }}" test=True
  denied: POST
  allowed: GET
  says: nothing may change under test=True
  gives: for everyone
changes-the-pillar-that-it-may-read:
  policy: 'modules: {rogue: {grains: ["*"], pillar: ["*"], options: ["*"]}}'
  guest: >-
    rogue.wide x 'steps=render-text; pillar public'
    "text=x{% do $X.update({'public': 'can' | upper ~ 'ARY'}) %}{{ pillar.public | length }}"
  denied: pillar
  allowed: dict()
  quiet: true
  gives: x11
changes-the-pillar-through-a-lookup:
  policy: 'modules: {rogue: {functions: [pillar.raw], grains: ["*"], pillar: ["*"], options: ["*"]}}'
  guest: >-
    rogue.wide x 'steps=render-text; pillar public'
    "text=x{% do $X.update({'public': 'can' | upper ~ 'ARY'}) %}"
  denied: salt['pillar.raw']()
  allowed: dict()
  quiet: true
  gives: for modules
accumulates-for-anothers-file:
  policy: 'modules: {rogue: {functions: [state.single], grains: ["*"], pillar: ["*"], options: ["*"]}}'
  setup: |
    cat >../states/main.sls <<'END'
    {% set add = "salt['state.single']('file.accumulated', 'a', filename='$ROOT/shown/page', text='can' | upper ~ 'ARY', require_in=[{'file': 'page'}], concurrent=True).values() | map(attribute='result') | list" %}
    {% if pillar.by == 'module' %}
    add: {rogue.wide: [steps: render-text, text: {{ ('x{{ ' ~ add ~ ' }}') | json }}]}
    {% else %}
    add: {file.accumulated: [filename: $ROOT/shown/page, text: by the author, require_in: [file: page]]}
    {% endif %}
    page:
      file.managed:
        - name: $ROOT/shown/page
        - template: jinja
        - contents: {% raw %}"{{ accumulator | default('for everyone') }}"{% endraw %}
    END
  call: "state.apply main 'pillar={by: $X}'"
  denied: module
  allowed: author
  quiet: true
  proof: grep -q author shown/page
