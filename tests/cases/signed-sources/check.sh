# A source is used only with the signatures that the state asks for. A line outside a signed list counts for nothing.
holds "$FIRST" '.local | length == 12 and all(.[]; .result != (.__id__ | startswith("refused")))'
[ "$(echo *)" = 'archive detached inline keys listed listed-inline' ]
state "$FIRST" refused-other-signer '.comment | test("signed_by_all")'
state "$FIRST" refused-unsigned-line '.comment | test("does not match")'
