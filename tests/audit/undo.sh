# shellcheck shell=sh
# A tenant's undo does only what its job could do today.
serve
echo old >shop/conf
cat >tree/site.sls <<END
conf: {file.managed: [name: $PWD/shop/conf, contents: new]}
reload: {cmd.run: [name: cp $PWD/shop/conf $PWD/shop/loaded, onchanges: [conf]]}
END
shop call state.apply site; job=$(jid)
says 2 'would be undone' shop undo last --dry-run; grep new shop/conf

policy "write: [$PWD/elsewhere/**], read: [$PWD/shop/**]"
not shop undo "$job" --react >../told; grep new shop/conf
grep 'tenant shop is limited to' ../told; not grep bytes ../told
holds '.function == "undo" and .by.name == "nobody" and .entries[0].status == "denied"' admin journal last
policy "$USUAL" "rules: [{paths: [$PWD/shop/**], max_mode: '0600'}]"
says 2 refused shop undo "$job"; grep new shop/conf
policy "$USUAL"
shop undo "$job" --react; grep old shop/conf; grep old shop/loaded
holds ".arguments == [\"jid=$job\"]" shop journal last

# Its limit on the disk.
head -c 100k /dev/urandom >shop/large; shop call file.remove "$PWD/shop/large"; job=$(jid)
policy "$USUAL, limits: {disk: 50KiB}"
not shop undo "$job"; test ! -e shop/large
policy "$USUAL"

# Root's setuid program comes back only for the owner.
echo old >shop/tool; chmod 4755 shop/tool; shop call file.remove "$PWD/shop/tool"; job=$(jid)
says 2 setuid shop undo "$job"; test ! -e shop/tool
admin undo "$job"; test -u shop/tool

# A folder moves back only if all that it holds may.
mkdir -p shop/first/private; shop call file.rename "$PWD/shop/first" "$PWD/shop/second"; job=$(jid)
policy "write: [$PWD/shop/*]"
says 2 refused shop undo "$job"; test -d shop/second/private
policy "$USUAL"; shop undo "$job"; test -d shop/first/private

# The folders that it made above its grant go only while they lead there.
policy "write: [$PWD/above/mine/**]"
shop call file.mkdir "$PWD/above/mine/a"; job=$(jid); rmdir above/mine/a above/mine
policy "$USUAL"; says 2 refused shop undo "$job"; test -d above
policy "write: [$PWD/above/mine/**]"; shop undo "$job"; test ! -e above
