# With hashing, a name of the form host,address gives entries that ssh finds for each, or the state fails.
if state "$FIRST" git '.result == true'; then
  ssh-keygen -F git.example.test -f known
  ssh-keygen -F 192.0.2.7 -f known
fi
holds "$FIRST" '.local | type == "object"'
