mkdir -p src/app/bin
echo run > src/app/bin/run
tar -C src -cf app.tar app app/bin
tar -tvf app.tar | grep -q 'link to'
