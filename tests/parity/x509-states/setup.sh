key() { openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out "$@"; chmod 400 "$1"; }
for name in ca leaf resize recode encrypt rotate chmod; do key "$name.key"; done
key locked.key -aes256 -pass pass:right
key forced.key -aes256 -pass pass:right
echo junk | tee junk.key junk.crt junk.csr junk.crl >junk.pem
printf '[req]\ndistinguished_name=dn\n[dn]\n' >bare.cnf
openssl req -config bare.cnf -x509 -key ca.key -subj /CN=Root -days 900 -addext basicConstraints=CA:true -out ca.crt
issue() { openssl req -config bare.cnf -x509 -key leaf.key -CA ca.crt -CAkey ca.key -subj /CN=leaf -days "$2" -out "$1.crt"; }
for name in subject digest rekeyed chain; do issue "$name" 400; done
issue expiring 5
openssl req -config bare.cnf -new -key leaf.key -subj /CN=asked -addext subjectAltName=DNS:asked.example -out asked.csr
cp asked.csr stale.csr
