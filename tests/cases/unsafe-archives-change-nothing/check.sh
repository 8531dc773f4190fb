# An archive that points outside its folder, is damaged, has the wrong digest or is too large leaves nothing behind.
refused() { state "$FIRST" "$1" ".result == false and (.comment | test(\"$2\"))"; }

refused climbs 'points outside'
refused link 'points outside'
refused cut 'Cannot read'
refused hash 'does not match'
refused large max_size
refused many max_entries
[ "$(ls -A)" = good ]
echo fine | cmp - good/app/a

# The key's mode in the archive is 0644.
[ "$(stat -c %a good/app/key)" = 600 ]
state "$FIRST" good '.result and (.warnings | length == 1)'
