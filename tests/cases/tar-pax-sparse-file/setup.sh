mkdir -p src/app
printf head > src/app/disk.img
truncate -s 1M src/app/disk.img
printf tail >> src/app/disk.img
tar -C src --format=posix --sparse -cf app.tar app
grep -aq GNU.sparse app.tar
