block() { printf '%s\n' "server $1 {" '  listen 443;' '  ssl on;' '  gzip on;' "  auth $2;" '  index a;' '  root /srv;' '  log on;' '}'; }
{ block public on; block admin on; } > old
{ block public off; block admin on; } > new
diff -u old new > change.diff || true
cp old conf
