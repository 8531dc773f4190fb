# Among templates, a binary file is copied as it is, and one in another encoding fails. No template overwrites itself.
state "$SECOND" site '.result and .changes == {}'
cmp "$STATES/site/logo.png" site/logo.png
cmp "$STATES/site/padded.bin" site/padded.bin
[ "$(cat site/page)" = 2 ]
state "$FIRST" latin '.result == false and (.comment | test("not UTF-8"))'
state "$FIRST" own '.result == false and (.comment | test("its own destination"))'
grep -qF '{{' own
