set -e
mkdir old new
seq 40 | tee old/numbers | sed -e '2s/$/ changed/' -e 15d -e '30a added' > new/numbers
printf 'a\nb' > old/unended
printf 'a\nb\n' > new/unended
echo gone > old/gone
echo made > new/made
TZ=UTC0 LC_ALL=C diff -rcN old new > "$STATES/context.diff" || true
printf '%s\n' first last > lines
