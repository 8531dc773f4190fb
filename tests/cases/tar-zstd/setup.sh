mkdir -p src/app
echo run > src/app/run
tar -C src --zstd -cf app.tar.zst app
