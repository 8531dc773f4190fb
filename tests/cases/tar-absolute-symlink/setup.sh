mkdir -p src/app/etc
echo run > src/app/run
ln -s /usr/share/zoneinfo/UTC src/app/etc/localtime
tar -C src -czf app.tgz app
