# A job that was commented out by hand stays, and lends its identifier to no other. A blank line parts no job from its own.
converged
crontab -l > tab
[ "$(grep '^0' tab)" = "$(printf '%s\n' '0 1 * * * new' '0 3 * * * mine' '0 2 * * * paused')" ]
grep -qx '#0 4 \* \* \* resting' tab
