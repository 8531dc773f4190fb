# shellcheck shell=sh
# What the scripts here use, beside the prelude of tests/e2e/defaults/journal. Each runs in `pillar.root`.
# The tenant `shop` is the user `nobody`, and `blog` is `daemon`.
mkdir -p shop blog tree pillar "$CONF/policy.d"; chown nobody shop; chown daemon blog
# shellcheck disable=SC2034
SHOPS=${JOURNAL%/*}/saltern/tenants/shop/journal
STARTED=
# shellcheck disable=SC2086
trap 'test -z "$STARTED" || kill $STARTED; wait' EXIT

# policy KEYS [REST]: sets the rest of shop's entry, and of the policy.
policy() {
    cat >../policy <<END
tenants:
  shop: {user: nobody, file_roots: [$PWD/tree], pillar_roots: [$PWD/pillar], functions: [file.*, cmd.*, cp.*, test.*], $1}
  blog: {user: daemon, functions: [file.*], write: [$PWD/blog/**]}
${2:-}
END
    mv ../policy "$CONF/policy.d/test.yaml"
}
USUAL="write: [$PWD/shop/**], commands: ['*']"
policy "$USUAL"

# serve: starts the daemon, whose log is ../serve.log.
serve() {
    # The checkout may lie where only root can go.
    ln "$SALTERN" ../saltern || cp "$SALTERN" ../saltern
    "$SALTERN" serve -c "$CONF" >../serve.log 2>&1 &
    STARTED="$STARTED $!"
    soon grep -q Listening ../serve.log
}

# as USER TENANT ARGUMENT...: a command of that user's, which finds the socket by the config.
as() {
    user=$1 tenant=$2
    shift 2
    setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups ../saltern "$@" --tenant "$tenant" -c "$CONF" 2>&1
}
shop() { as nobody shop "$@"; }

# holds FILTER COMMAND...: its JSON passes a filter of jq.
holds() {
    filter=$1
    shift
    "$@" --out json | tee ../out | jq -e "$filter" || { cat ../out; return 1; }
}

# listen PATH: writes each datagram that comes to PATH under `root_dir` to ../heard, as a line of JSON.
listen() {
    mkdir -p "../run/${1%/*}"
    (cd ../run && exec python3 -c '
import json, socket, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind(sys.argv[1])
while True:
    print(json.dumps(log.recv(1 << 20).decode()), flush=True)' "$1") >../heard 2>../listen.log &
    STARTED="$STARTED $!"
    soon test -S "../run/$1"
}
