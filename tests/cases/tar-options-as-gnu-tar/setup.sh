set -e
mkdir -p tree/app-1.2/bin tree/app-1.2/log tree/app-1.2/lib/log
for file in bin/x log/a lib/log/b; do echo new > "tree/app-1.2/$file"; done
ln -s x tree/app-1.2/bin/y
ln tree/app-1.2/bin/x tree/app-1.2/bin/z
touch -d 2020-01-01 tree/app-1.2/bin/x tree/app-1.2/log/a
tar -C tree -czf app.tar.gz app-1.2
tar -C tree -cJf app.tar.xz app-1.2
tar -C tree/app-1.2 -cf dot.tar .
tar -C tree -cf slashes.tar app-1.2//lib
mkfifo tree/app-1.2/pipe
tar -C tree -cf pipe.tar app-1.2
for kind in gz xz; do { cat "app.tar.$kind"; echo 'a signature'; } > "signed.tar.$kind"; done
python3 -c 'import zipfile
with zipfile.ZipFile("rooted.zip", "w") as z:
    z.writestr("/", ""); z.writestr("app/f", "x")'
for side in ours gnu; do
  for folder in skipped newer; do
    mkdir -p "$side/$folder/app-1.2/log" "$side/$folder/app-1.2/lib/log"
    echo own > "$side/$folder/app-1.2/log/a"
    echo own > "$side/$folder/app-1.2/lib/log/b"
    touch -d 2010-01-01 "$side/$folder/app-1.2/lib/log/b"
  done
done
