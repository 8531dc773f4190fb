# shellcheck shell=sh
# A tenant's user has its own journal, plan and explain through the daemon, and no other's.
policy "$USUAL" "write: [$PWD/**]"
serve
call file.touch "$PWD/own"; own=$(jid)
as daemon blog call file.touch "$PWD/blog/a"; theirs=$(jid)
echo "$PWD/shop/a: {file.managed: [contents: new]}" >tree/site.sls
says 2 shop/a shop plan site; test ! -e shop/a
shop call state.apply site; shop plan site

holds 'map([.tenant, .function]) == [["shop", "state.apply"]]' shop journal
holds '.entries[0].status == "done"' shop journal last
says 0 shop/a shop journal --path shop --since 1h
holds '. == []' shop journal --path blog
for command in journal undo; do
    for job in "$own" "$theirs"; do says 1 'has no job' shop $command "$job"; done
    says 1 'is not a job ID' shop $command "../../blog/journal/$theirs"
    says 1 'may act as' as nobody blog $command last
done
test -e own; test -e blog/a
says 1 "only the host's owner" shop journal purge --entries

holds '.allowed and (.because | map(.rule) == ["tenants.shop.write lists '"$PWD"'/shop/**"])' shop policy explain write "$PWD/shop/a"
says 2 'tenant shop is limited to' shop policy explain write "$PWD/blog/a"
# A neighbour's link gets the answer that no link would.
ln -s unannounced blog/within; ln -s /etc blog/out
for link in within out; do
    says 2 "may not write $PWD/blog/$link/a: tenant shop is limited to" shop policy explain write "$PWD/blog/$link/a"
done
says 1 'only of its own entry' shop policy explain write "$PWD/shop/a" --module file
says 1 'may act as' as nobody blog policy explain write "$PWD/blog/a"

# The options cross the socket as named arguments, and name no other tenant.
says 0 '"tenant": "shop"' shop call journal out=json
says 1 'unknown field' shop call journal tenant=blog
says 1 'only named arguments' shop call undo last
