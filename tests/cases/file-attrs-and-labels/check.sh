# An immutable file is unlocked for its change, and gets exactly its attributes. A context changes only where it differs.
converged
[ "$(tr '\n' '|' <locked.log)" = '-i old|+i new|-d new|' ]
state "$FIRST" locked '.changes.attrs == {old: "die", new: "i"}'
state "$FIRST" labelled '.changes == {selinux: {Old: "Type: etc_t", New: "Type: httpd_config_t"}}'
