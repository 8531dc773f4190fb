# Renewing a certificate in a bundle keeps the private key and the DH parameters that share its file.
converged
openssl x509 -in bundle.pem -noout -subject | grep -q new.example.test
openssl pkey -in bundle.pem | cmp - key
sed -n '/BEGIN DH/,/END DH/p' bundle.pem | cmp - dh
