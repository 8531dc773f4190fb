# What each check.sh can use. The runner reads this first.

# holds OUTPUT FILTER: jq's filter is true of a run's output.
holds() { [ "$(jq "$2" "$1")" = true ]; }

# state OUTPUT ID FILTER: one state has this ID, and the filter is true of its result.
state() { holds "$1" "[.local[] | select(.__id__ == \"$2\")] | length == 1 and (.[0] | $3)"; }

# Every state succeeded twice, and the second run changed nothing.
converged() {
  [ "$FIRST_RC" = 0 ]
  [ "$SECOND_RC" = 0 ]
  holds "$FIRST" '.local | length > 0 and all(.[]; .result == true)'
  holds "$SECOND" '.local | length > 0 and all(.[]; .result == true and .changes == {})'
}

# lacks ARGUMENT...: grep reads its files, and finds nothing. `! grep` would not end a script.
lacks() { if grep -q "$@"; then return 1; else [ $? = 1 ]; fi; }

# mode FILE OCTAL
mode() { [ "$(stat -c %a "$1")" = "$2" ]; }
