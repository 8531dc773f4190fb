mkdir -p src/app
echo run > src/app/run
tar -C src -czf app.tgz app
# As bsdtar does when it writes to a pipe.
truncate -s 10240 app.tgz
