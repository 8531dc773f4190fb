# An extra argument is a template variable, and only one that the template does not use is warned of.
set -eu
holds() { [ "$(jq "$2" "$1")" = true ]; }
state() { holds "$1" "[.local[] | select(.__id__ == \"$2\")] | length == 1 and (.[0] | $3)"; }

echo 80 | cmp - config
state "$FIRST" config '.result and (.warnings | length == 1 and (.[0] | test("mdoe")))'
