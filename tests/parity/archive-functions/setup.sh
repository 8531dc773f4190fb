mkdir -p app/bin out
echo run >app/bin/run
ln -s bin/run app/link
tar --sort=name -czf "$STATES/app.tgz" app
zip -qry "$STATES/app.zip" app
zip -qr -P secret "$STATES/locked.zip" app/bin
cp "$STATES/app.tgz" "$STATES/app.zip" "$STATES/locked.zip" .
echo text >text
