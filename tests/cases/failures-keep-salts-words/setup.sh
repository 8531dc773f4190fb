echo one | tee earlier >text
printf -- '--- a\n+++ b\n@@ -1 +1 @@\n-two\n+three\n' >"$STATES/diff"
