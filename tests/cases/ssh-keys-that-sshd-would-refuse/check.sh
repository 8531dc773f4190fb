# A key that YAML folded, an option without quotes and a key without its fingerprint fail, and are not written.
for id in folded folded-absent unquoted wrong; do state "$FIRST" "$id" '.result == false'; done
[ ! -e keys ]
[ "$(cut -d' ' -f1 known)" = right ]
