# A download or a clone that fails does not show the password of its URL in the result or the log.
kill "$(cat pid)"
holds "$FIRST" '.local | length == 6 and all(.[]; .result == false)'
lacks pw-7c2e91 "$FIRST" ../log
