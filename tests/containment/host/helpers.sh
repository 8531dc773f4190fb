#!/bin/sh
# For a throwaway root only. It comes before each script of work/, and adds the tenant `app`, with a user and a home.
useradd --create-home app
mkdir -p /srv/app-states

# `entry KEYS` sets the rest of that tenant's entry.
entry() {
    echo "tenants: {app: {user: app, file_roots: [/srv/app-states], $1}}" >"$CONF/policy.d/z.yaml"
}
app() { /opt/saltern/bin/saltern call -c "$CONF" --no-color --retcode-passthrough --tenant app "$@" >/tmp/said 2>&1; }
fail() { cat /tmp/said >&2 && echo "$1" >&2 && exit 1; }

# These take the arguments of a call, and judge it.
works() { app "$@" || fail "this failed: $*"; }
fails() { ! app "$@" || fail "this worked: $*"; }
said() { tr -s ' \n' '  ' </tmp/said | grep -qF -- "$1"; }
says() { said "$1" || fail "it does not say: $1"; }
lacks() { ! said "$1" || fail "it says: $1"; }
denied() { fails "$@" && says 'Denied by policy'; }

# Applies the states on its standard input, without a warning, and again with no change.
converges() {
    cat >/srv/app-states/main.sls
    works state.apply main
    lacks Warnings
    works state.apply main
    lacks changed=
}
