# shellcheck shell=sh
# The journal is searched by path, time, requester and denials.
mkdir -p site/old; touch site/old/page; ln -s site alias
call file.touch "$PWD/site/a"; first=$(jid)
call file.touch "$PWD/site-b"
sleep 0.01; middle=$(date -u +%Y-%m-%dT%H:%M:%S.%3N)
not call --tenant shop file.touch "$PWD/site/a"; denied=$(jid)
call file.rename "$PWD/site/old" "$PWD/new"
call cmd.run "rm '$PWD/site/a'"

found() { functions=$1; shift; holds "map(.function) == (\"$functions\" | split(\" \"))" admin journal "$@"; }
found 'file.touch file.touch cmd.run' --path site/a
found 'file.touch file.touch file.rename cmd.run' --path "$PWD/alias"
found file.rename --path site/old/page
found '' --path "$PWD/sit"
found 'file.touch file.touch' --until "$middle"
found 'file.touch file.rename cmd.run' --since "${middle}Z"
found file.touch --path site --since 1h --until "$middle+00:00"
found '' --until 2d
found '' --since 2999-01-01
found '' --by nobody
for who in root 0 local; do holds 'length == 5 and all(has("entries") | not)' admin journal --by $who; done
holds "length == 1 and .[0].jid == \"$denied\" and .[0].entries[0].status == \"denied\"" admin journal --denied
holds '.entries == []' admin journal "$first" --denied
says 0 'tenant shop has nothing under read' admin journal --denied
test "$(admin journal --path site/a --tenant shop | wc -l)" = 2

says 64 'an age such as' admin journal --since 'last week'
says 1 'purge takes no search' admin journal --until 1d purge --entries
holds 'length == 5' admin journal
