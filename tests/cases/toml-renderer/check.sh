# A state file may be written in TOML.
set -eu
[ "$FIRST_RC" = 0 ]
[ "$(cat motd)" = "$(printf 'one\ntwo')" ]
