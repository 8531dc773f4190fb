# shellcheck shell=sh
# A tenant that floods its journal is refused, and pushes nothing out of it.
policy "$USUAL" 'journal: {max_size: 64KiB}'
tenant() { call --tenant shop "$@"; }
call file.touch "$PWD/own"
not tenant file.touch "$PWD/outside"; first=$(jid)
for round in 1 2; do
    head -c 40k /dev/urandom >shop/large; tenant state.single file.managed "$PWD/shop/large" contents=$round
done
test "$(find "$SHOPS" -name '*.data' | wc -l)" = 1

# Within one job, which is still rolled back.
seq 300 | sed "s|.*|$PWD/shop/&: file.touch|" >tree/many.sls
says 2 'journal of tenant shop is full' tenant state.apply many atomic=True
test "$(ls shop)" = large
says 0 'is full' admin journal "$(admin journal --out json | jq -r '.[-2].jid')"

# And from then on, with no more taken.
before=$(ls -l "$SHOPS"/*.jsonl)
says 1 'journal purge --entries --tenant shop' tenant file.touch "$PWD/shop/a"
says 1 'is full' tenant file.touch "$PWD/outside"
call test.ping; call --tenant blog file.touch "$PWD/blog/a"
test "$(ls -l "$SHOPS"/*.jsonl)" = "$before"
says 0 outside admin journal "$first"
holds 'length == 1' admin journal --path own

# The owner makes room by the policy, by the command, or by hand.
policy "$USUAL"; tenant file.touch "$PWD/shop/a"
policy "$USUAL" 'journal: {max_size: 64KiB}'; not tenant test.ping
rm "$SHOPS"/*.jsonl; tenant file.touch "$PWD/shop/b"
not tenant state.apply many >/dev/null; not tenant test.ping
admin journal purge --entries --tenant shop; tenant test.ping

# Whatever the policy allows, the entries take no more than a tenth of the disk.
policy "$USUAL"; mount -t tmpfs -o size=2m none "$SHOPS"
seq 3000 | sed "s|.*|$PWD/outside-&: file.touch|" >tree/denied.sls
tenant state.apply denied | grep -q 'is full'
not tenant test.ping
test "$(du -sk "$SHOPS" | cut -f1)" -lt 240
umount "$SHOPS"

# An action's entries lie in the minion's journal, and count as the tenant's.
mkdir action; echo 'refuse: test.fail_without_changes' >action/present.sls
policy "$USUAL, actions: {idle: {}}" "journal: {max_size: 32KiB}
actions: {idle: {folder: $PWD/action, params: {name: {type: name}}}}"
admin journal purge --entries; call file.touch "$PWD/own"
seq 30 | sed 's|.*|n&: {action.present: [action: idle]}|' >tree/actions.sls
tenant state.apply actions | grep 'is full'
holds 'map(select(.action)) | length == 8' admin journal
call file.touch "$PWD/own"
holds 'length == 10' admin journal
not tenant test.ping
