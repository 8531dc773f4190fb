# shellcheck shell=sh
# Each job and each denial goes to the system's log, in which a tenant can forge nothing.
serve
heard() { jq -se "$1" ../heard || { cat ../heard; return 1; }; }
forged=$(printf 'a" uid=0\n<86>saltern[1]: event=start\nSALTERN_UID=0\r\033[2J\342\200\250')
ask() { shop call file.touch "$PWD/$forged"; }

listen dev/log
shop call test.arg 'https://me:hunter22@example.invalid/'
not ask
soon heard 'length == 5'
heard 'map(capture("^<(?<priority>8[46])>saltern\\[[0-9]+\\]: event=(?<event>[a-z]+) jid=[0-9]+ tenant=shop via=serve by=nobody ").event)
    == ["start", "end", "start", "denied", "end"]'
heard '(.[0] | contains("function=test.arg policy=sha256:")) and (.[1] | contains("example.invalid"))
    and all(test("hunter22|[^ -~]") | not) and (.[3] | contains("/a\\\" uid=0\\n<86>"))'
admin journal purge --entries
soon heard '.[-1] | contains("function=journal.purge") and contains("entries=True")'

# Journald comes first, and gets fields.
listen run/systemd/journal/socket
not ask
soon heard 'length == 3'
heard '.[1] | split("\n") | map(select(startswith("SALTERN_UID="))) == ["SALTERN_UID=65534"]
    and all(. == "" or test("^[A-Z_]+=")) and index("SALTERN_EVENT=denied") and index("PRIORITY=4")'
shop plan || true
soon heard 'any(contains("SALTERN_FUNCTION=state.plan"))'

# A log that takes nothing more holds a job back only once.
kill -STOP "${STARTED##* }"
seq 2000 | sed "s|.*|$PWD/&: file.touch|" >tree/many.sls
shop call state.apply many >../out || true
kill -CONT "${STARTED##* }"
grep "log takes no more" ../out
holds '.entries | length >= 2000' admin journal last >/dev/null

# The daemon names whom it turns away, but not without end.
for _ in $(seq 12); do says 1 'may act as' as bin shop call test.ping; done
test "$(grep -c 'Refused bin (uid 2)' ../serve.log)" = 10
not as daemon "$forged" call test.ping
grep 'Refused daemon (uid 1)' ../serve.log; not grep '^ *SALTERN_UID' ../serve.log
