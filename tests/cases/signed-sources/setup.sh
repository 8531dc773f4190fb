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
openssl genpkey -quiet -algorithm RSA -out rsa
openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out ec
openssl genpkey -algorithm Ed25519 -out ed
for key in rsa ec ed; do openssl pkey -in $key -pubout -out $key.pub; done
openssl dgst -sha256 -sign rsa -sigopt rsa_padding_mode:pss -out file.rsa app/file
openssl dgst -sha256 -sign ec app/file | base64 >file.ec
openssl dgst -sha256 -sign ec -out sums.ec sums
openssl pkeyutl -sign -rawin -inkey ed -in app/file -out file.ed
cat sums.sig app/file.sig >"$GNUPGHOME/two.sig"
