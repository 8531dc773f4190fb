#!/bin/sh
# A tenant's config is checked before it takes effect, and its application can read it.
mkdir /etc/app /etc/sites
echo old >/etc/app/old.conf
entry "functions: [file.*], write: [/etc/app/**, /etc/sites/app], commands: ['grep -q x *']"
cat >/srv/app-states/main.sls <<'END'
/etc/app/new.conf: {file.managed: [contents: x, check_cmd: grep -q x]}
/etc/app/old.conf: {file.managed: [contents: x]}
/etc/app/sub/closed.conf: {file.managed: [contents: x, mode: '0640', makedirs: true]}
/etc/sites/app: {file.managed: [contents: x, check_cmd: grep -q x]}
/etc/app/roots.conf: {file.managed: [contents: x, group: root]}
END
works state.apply main
runuser -u app cat /etc/app/new.conf /etc/app/old.conf /etc/app/sub/closed.conf /etc/sites/app
test "$(stat -c '%U:%G %a' /etc/app/new.conf /etc/app/roots.conf | xargs)" = 'root:app 640 root:root 640'

fails state.single file.managed /etc/sites/app contents=z check_cmd='grep -q x'
says 'check_cmd execution failed'
test "$(cat /etc/sites/*)" = x

usermod -g users app
works state.single file.managed /etc/app/shared.conf contents=x
says 'has no group of its own'
test "$(stat -c %G /etc/app/shared.conf)" = root
