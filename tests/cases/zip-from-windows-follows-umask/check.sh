# Members of a zip archive that was made on Windows, and so has no modes, are readable but not writable by group or others.
converged
[ "$(cat www/site/index.html)" = page ]
[ "$(stat -c %a www/site www/site/index.html www/site/css www/site/css/a.css | tr '\n' ' ')" = '755 644 755 644 ' ]
