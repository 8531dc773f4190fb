# Each row of options unpacks what GNU tar does. Bytes after an archive, and a zip's entry for its root, do no harm.
converged
set -f
while read -r folder source options; do
  mkdir -p "gnu/$folder"
  # shellcheck disable=SC2086 # The options are several words.
  tar -C "gnu/$folder" -xf "$source" $options
done < "$STATES/rows.txt"
diff -r --no-dereference gnu ours
[ -n "$(find ours/touched/app-1.2/bin/x -newermt 2021-01-01)" ]
for kind in gz xz; do cmp tree/app-1.2/bin/x "plain/signed.tar.$kind/app-1.2/bin/x"; done
[ "$(cat plain/rooted.zip/app/f)" = x ]
