# An option that is given no value is not written with the word None.
holds "$FIRST" '.local | type == "object"'
lacks None my.cnf
grep -qx skip-name-resolve my.cnf
