#!/bin/sh
# Which hosts a tenant's programs reach. The servers and the jobs share a network that leads nowhere else.
mkdir -p /srv/www/names /srv/www/asked /srv/www/tool-1.0.dist-info
cd /srv/www || exit
curl -fsS --remote-name-all "$URL/programs/servers.py" "$URL/programs/clients.py"
echo served >page
echo 127.0.0.2 >names/a
echo 192.0.2.1 >names/far
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
    -subj /CN=a.test -addext subjectAltName=DNS:a.test 2>/dev/null
git init -q -b main repo
git -C repo -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m one
git -C repo update-server-info
printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n' >tool-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tool-1.0.dist-info/WHEEL
touch tool-1.0.dist-info/RECORD
python3 -m zipfile -c tool-1.0-py3-none-any.whl tool-1.0.dist-info
rm -f /etc/resolv.conf /etc/hosts
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '127.0.0.1 localhost\n::1 six.test' >/etc/hosts

unshare --net python3 servers.py >/dev/null 2>&1 &
servers=$!
trap 'kill $servers' EXIT
appears() { timeout 20 sh -c "until test -s $1; do sleep 0.05; done" || fail "there is no $1"; }
appears ready
app() {
    nsenter --net="/proc/$servers/ns/net" setpriv --bounding-set "${rights:-+sys_ptrace}" \
        /opt/saltern/bin/saltern call -c "$CONF" --no-color --retcode-passthrough --tenant app "$@" >/tmp/said 2>&1
}
more() { entry "functions: [cmd.*, git.*], commands: ['*'], read: [/srv/www/**], write: [/home/app/**], background: true, $1"; }
run() { "$1" state.single cmd.run "$2"; }
reaches() { for host; do run works "curl -fsS -m 20 http://$host/page" && says served; done; }
misses() { for host; do run fails "curl -fsSv -m 20 http://$host/page" && says 'Permission denied'; done; }

more "urls: ['http*://a.test/**', 'http://six.test/**']"
reaches a.test 127.0.0.2 six.test '[::1]'
misses 127.0.0.1 192.0.2.1
run fails 'getent hosts far.test'
test ! -e asked/far
run works 'git -c http.sslCAInfo=/srv/www/cert.pem clone -q https://a.test/repo/.git'
# shellcheck disable=SC2016
run works 'python3 "$(echo /usr/share/python-wheels/pip-*.whl)/pip" download --no-index --cert /srv/www/cert.pem -f https://a.test/ tool'
test -e /home/app/repo/.git -a -e /home/app/tool-1.0-py3-none-any.whl

# Without the right to trace, it is held to the port alone.
rights=-sys_ptrace
reaches a.test 127.0.0.1
misses a.test:81
rights=+sys_ptrace

# It is held in the same way once its job has ended.
works cmd.run 'until test -e go; do sleep 0.05; done; curl -s 127.0.0.1/page >no; curl -s a.test/page >yes' shell=/bin/sh bg=True
touch /home/app/go
appears /home/app/yes
test ! -s /home/app/no

# In a plan, a module's probe reaches the same hosts, and a condition none.
echo 'http://a.test/repo/.git: {git.latest: [target: /home/app/planned]}' >/srv/app-states/main.sls
works state.plan main
says 'git clone'
sed -i s/a.test/127.0.0.1/ /srv/app-states/main.sls
app state.plan main || true
says "Couldn't connect"
echo 'touch never: {cmd.run: [onlyif: curl -fsS -m 20 http://a.test/page]}' >/srv/app-states/main.sls
app state.plan main || true
says 'connect to 127.0.0.2:80'

more "connect: ['tcp://127.0.0.2:*']"
run works 'python3 /srv/www/clients.py'
says 'all is well 0'

more "urls: ['http://*.test/**']"
reaches far.test six.test
misses 127.0.0.1

# The top level bounds it too.
echo "{urls: ['http://a.test/**'], connect: []}" >"$CONF/policy.d/top.yaml"
reaches a.test
misses six.test 192.0.2.1
rm "$CONF/policy.d/top.yaml"

more "connect: ['tcp://*:*']"
reaches localhost far.test
