# Where Salt would delete what was excluded, join or forge lines, or repeat one, nothing is lost or added.
for id in self block forged signed; do state "$FIRST" $id '.result == false and .changes == {}'; done
holds "$SECOND" 'all(.local[]; .changes == {})'
[ "$(find cleaned tidied -type f | sort | xargs)" = 'cleaned/sub/kept.log cleaned/synced/file tidied/old/precious' ]
echo self | cmp - self
grep -qx mine block
printf 'a=1\nb=2\n' | cmp - keys
printf '  anchor\n  once\n' | cmp - indented
[ ! -e signed ]
