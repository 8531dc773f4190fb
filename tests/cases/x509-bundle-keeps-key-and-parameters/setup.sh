umask 077
openssl genpkey -quiet -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out key
openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh
openssl req -x509 -key key -subj /CN=old.example.test -days 2 -out old
cat key old dh > bundle.pem
