# Without force_reset, moving to a new tag does not overwrite an untracked file, just as moving along a branch does not.
holds "$FIRST" '.local | type == "object"'
[ "$(cat site/settings)" = mine ]
