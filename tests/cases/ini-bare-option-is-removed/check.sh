# options_absent removes an option that has no value, or fails: it never reports success while the option stays.
if state "$FIRST" grants '.result == true'; then
  lacks -e skip-grant-tables -e socket my.cnf
fi
grep -qx 'port = 3306' my.cnf
