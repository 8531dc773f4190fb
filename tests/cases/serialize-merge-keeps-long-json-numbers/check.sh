# A long integer elsewhere in a JSON file keeps its digits through a merge, or the state fails and writes nothing.
holds "$FIRST" '.local | type == "object"'
grep -q '"serial": 12345678901234567890123' app.json
