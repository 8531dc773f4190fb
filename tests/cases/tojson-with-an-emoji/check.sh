# Text with a character above U+FFFF passes through tojson into a state.
converged
[ "$(cat motd)" = 'ready 😀' ]
