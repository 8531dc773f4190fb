mkdir -m 700 keys
export GNUPGHOME="$PWD/keys"
for name in ours theirs; do
  gpg -q --batch --passphrase '' --quick-gen-key "$name@example.invalid" ed25519 sign never
  gpg --with-colons -k "$name" | awk -F: '$1 == "fpr" { printf "%s", $10 }' >"$STATES/$name"
done
cd "$STATES"
mkdir app
echo good >app/file
echo evil >evil
tar -cf app.tar app
sha256sum app.tar app/file >sums
for file in app.tar app/file sums; do gpg -q -u ours --detach-sign $file; done
gpg -q -u ours --clearsign sums
{ sha256sum evil && cat sums.asc; } >padded.asc
gpgconf --kill gpg-agent
