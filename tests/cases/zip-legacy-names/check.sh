# A zip member whose name is in the format's default code page 437 gets its name in UTF-8, and a UTF-8 name stays as it is.
converged
[ "$(cat 'srv/docs/Menü.txt')" = legacy ]
[ "$(cat 'srv/docs/☃.txt')" = modern ]
