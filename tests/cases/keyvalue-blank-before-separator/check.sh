# A key with a blank before the separator is set, or the state fails or warns: it does not report success over the old value.
if state "$FIRST" length '.result == true and (.warnings // []) == []'; then
  grep -qx 'minlen *= *14' quality.conf
fi
grep -qx 'retry = 3' quality.conf
