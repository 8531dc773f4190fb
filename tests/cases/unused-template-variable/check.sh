# An extra argument is a template variable, and only one that the template does not use is warned of.
echo 80 | cmp - config
state "$FIRST" config '.result and (.warnings | length == 1 and (.[0] | test("mdoe")))'
