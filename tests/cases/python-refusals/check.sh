# Nothing that Python code is refused goes unnoticed, and nothing of the interpreter's build shows.
state() { jq -e --arg id "$1" ".local[] | select(.__id__ == \$id) | $2" "${3:-$FIRST}"; }
fails() { state "$1" ".result == false and (.comment | contains(\"$2\") and (contains(\"saltern_python\") | not))"; }

for id in exists glob walk unwaited; do fails $id 'Denied by policy'; done
state caught '.result and .comment == "13" and (.warnings[0] | contains("/etc/shadow"))'
fails socket 'does not support UDP'
fails thread 'does not support threads'
fails salt-client 'does not support salt.client.Caller'
fails test-changed "a change to __opts__"
test "$(echo *)" = 'at-exit unclosed'
test "$(cat unclosed at-exit)" = keptlast

state old-names '.comment == "a%20b"'
state argparse '.comment | startswith("usage: saltern")'
state traceback '.result and (.comment | contains("JSONDecodeError")) and .warnings == null'
fails portable 'Denied by policy'
state disk ".comment == \"$(($(stat -f -c '%b * %S' .)))\""
state environment '.comment == "{}"'
for field in 1 2; do
    test "$(state random .comment | cut -d, -f$field)" != "$(state random .comment "$SECOND" | cut -d, -f$field)"
done
