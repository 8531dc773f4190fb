#!/bin/sh
# An application's tree, on a machine where none of its folders exist yet.
cd /srv/app-states || exit
git init -q -b main /srv/repo
git -C /srv/repo -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m one
chown -R app /srv/repo
printf '[user]\nname = App\n' >/home/app/.gitconfig
printf '[user]\nemail = app@example.invalid\n' >/etc/gitconfig
mkdir -p made/tool-1.0.dist-info
echo 'print("built")' >made/tool.py
printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n' >made/tool-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >made/tool-1.0.dist-info/WHEEL
touch made/tool-1.0.dist-info/RECORD
(cd made && python3 -m zipfile -c /srv/repo/tool-1.0-py3-none-any.whl ./* && tar -czf ../release.tgz tool.py)
cat >build.sh <<'END'
#!/bin/bash
set -e
work=$(mktemp -d)
awk 'BEGIN { print "x" }' >"$work/made"
diff <(echo x) "$work/made"
python3 -c 'import multiprocessing; multiprocessing.Lock()'
test "$(git config user.name) $(git config user.email)" = 'App app@example.invalid'
ssh -TG example.invalid >/dev/null
mv "$work/made" /srv/app/built
END

entry "functions: [archive.*, cmd.*, file.*, git.*, pip.*, virtualenv.*], commands: ['*'], read: [/srv/repo/**],
  write: [/srv/app/**, /srv/code/**, /opt/app/venv/**, '/srv/releases/*/**', /home/app/.cache/**]"
converges <<'END'
/srv/app/app.conf: {file.managed: [contents: x, makedirs: true]}
/srv/repo: {git.latest: [target: /srv/code]}
again: {git.latest: [name: /srv/repo, target: /srv/app/src/code]}
/opt/app/venv: virtualenv.managed
tool: {pip.installed: [bin_env: /opt/app/venv, no_index: true, find_links: /srv/repo]}
/srv/releases/one: {archive.extracted: [source: 'salt://release.tgz', enforce_toplevel: false]}
salt://build.sh: {cmd.script: [creates: /srv/app/built]}
ssh-keygen -q -t ed25519 -N '' -f /srv/app/key: {cmd.run: [creates: /srv/app/key]}
tar -czf one/backup.tgz one/tool.py: {cmd.run: [cwd: /srv/releases, unless: test -s /srv/releases/one/backup.tgz]}
/opt/app/venv/bin/python -m tool >out: {cmd.run: [cwd: /srv/app, runas: app, creates: /srv/app/out]}
END
test "$(cat /srv/app/out)" = built

# A plan's conditions see the planned files, and may signal what they start.
cat >main.sls <<'END'
/srv/app/planned: {file.managed: [contents: x]}
touch /srv/app/never: {cmd.run: [unless: 'sleep 9 & kill $! && echo >/tmp/x >/dev/null && test -s /srv/app/planned -a ! -e /etc/shadow']}
END
works state.plan main
lacks never
test ! -e /srv/app/planned
