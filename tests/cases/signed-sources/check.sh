# A source is used only with the signatures that the state asks for. A line outside a signed list counts for nothing.
holds "$FIRST" '.local | length == 19 and all(.[]; .result != (.__id__ | startswith("refused")))'
[ "$(echo *)" = 'archive bare-listed bare-rsa bare-two detached inline keys listed listed-inline' ]
state "$FIRST" refused-other-signer '.comment | test("signed_by_all")'
state "$FIRST" refused-unsigned-line '.comment | test("does not match")'
state "$FIRST" refused-bare-other-bytes '.comment | test("None of the public keys")'
state "$FIRST" refused-bare-one-of-two '.comment | test("Key 2 of signed_by_all")'
state "$FIRST" good-after-bad '.changes[].res'
