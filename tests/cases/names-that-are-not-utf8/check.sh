# Names that are not UTF-8 are copied, cleaned and given their modes like any others.
set -eu
holds() { [ "$(jq "$2" "$1")" = true ]; }
converged() {
  [ "$FIRST_RC" = 0 ]
  [ "$SECOND_RC" = 0 ]
  holds "$FIRST" '.local | length > 0 and all(.[]; .result == true)'
  holds "$SECOND" '.local | length > 0 and all(.[]; .result == true and .changes == {})'
}

converged
odd=$(printf 'caf\351')
echo new | cmp - "synced/$odd/$odd"
[ ! -e "synced/$odd-old" ]
[ "$(stat -c %a "modes/$odd/$odd")" = 700 ]
