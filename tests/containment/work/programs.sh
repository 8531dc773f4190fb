#!/bin/sh
# What a tenant's programs see of the machine: files, processes, sockets and ports.
install -d -o app /srv/app /srv/seen /srv/unseen /srv/site-a /srv/closed/in
chmod 700 /srv/closed && chown root /srv/closed
echo open | tee /srv/seen/a.txt /srv/seen/b.key /srv/closed/in/file >/srv/unseen/file
chown app /srv/seen/* /srv/unseen/file
ln -s /srv /opt/link
more() {
    entry "functions: [cmd.*], commands: ['*'], read: ['/srv/seen/*.txt', /srv/closed/in/**],
      write: [/opt/link/app/**, '/srv/site-*/**', /srv/new/app/**], $1"
}
run() { "$1" state.single cmd.run "$2"; }
more ''

run works 'cat /srv/seen/a.txt && touch /opt/link/app/a /srv/app/b /srv/site-a/c'
for path in /srv/seen/b.key /srv/unseen /srv/closed/in/file "$ROOT/other" "$CONF" /etc/shadow; do
    run works "test ! -e $path"
done
run fails 'chmod 666 /srv/seen/a.txt'
says 'Read-only file system'
says 'add that to read, write, urls or connect'
run fails 'chmod 777 /srv/unseen'

# A folder of its own is made for the command that names it, and not for a condition or a dry run.
works state.single cmd.run 'touch /srv/new/app/x' test=True
works state.single cmd.run id onlyif='test -d /srv/new/app'
test ! -e /srv/new
run works 'mkdir -p /srv/new/app/x /srv/site-b/x'
test "$(stat -c %U /srv/new /srv/new/app /srv/site-b | xargs)" = 'root app app'

run works 'echo a >/tmp/mine && echo b >/dev/shm/mine && echo c >/var/tmp/mine && echo d >/dev/stderr && cat /tmp/mine'
test ! -e /tmp/mine

sleep 60 &
run works "test ! -e /proc/$! && grep -q . /proc/meminfo /proc/self/status"
entry "functions: [cmd.*], commands: ['*'], read: [/proc/**]"
run works "test -e /proc/$!"
kill $!

# Without the right to mount, Landlock alone leaves out the same places.
unmounted() {
    setpriv --bounding-set -sys_admin /opt/saltern/bin/saltern call -c "$CONF" --tenant app cmd.run "cat $1" >/tmp/said 2>&1
}
entry "functions: [cmd.*], commands: ['*'], read: [/**]"
unmounted "$ROOT/shown/page"
says 'for everyone'
for path in other/secret blog/states/page ../states/page; do
    ! unmounted "$ROOT/$path" || fail "it read $path"
    says 'Permission denied'
done

# Nor does a module's listing have them, but on the way to what is named.
entry "functions: [file.*], read: [/**, $ROOT/blog/states/page]"
works file.readdir "$ROOT"
says shown
says blog
lacks other

fetch="curl -sS --max-time 20 $URL/open/page"
more ''
run fails "$fetch"
more "urls: ['https://example.invalid/**']"
run fails "$fetch"
run fails "$fetch --tcp-fastopen"
run fails "python3 -c 'import socket; socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262)'"
says 'Protocol not supported'
more "urls: ['$URL/open/**']"
run works "$fetch"

mkdir /run/db
python3 -c 'import os, socket, time
server = socket.socket(socket.AF_UNIX)
server.bind("/run/db/socket")
os.chmod("/run/db/socket", 0o666)
server.listen()
open("/run/db/ready", "w")
time.sleep(60)' &
until test -e /run/db/ready; do sleep 0.05; done
connect="python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"/var/run/db/socket\")'"
run fails "$connect"
more "connect: ['unix:/var/run/db/socket']"
run works "$connect"
kill $!
