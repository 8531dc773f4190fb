printf 'one\ntwo\n' >text
for name in cut edited patched restored; do cp text $name; done
printf -- '--- a\n+++ b\n@@ -1,2 +1,2 @@\n-one\n+1\n two\n' >change.diff
sha256sum text >sums
mkfifo pipe
