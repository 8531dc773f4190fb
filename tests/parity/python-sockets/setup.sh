echo "module_dirs: [$STATES]" >../conf/minion.d/folders.conf
mkdir -p ../served/hashed
cd ../served
make() {
    name=$1
    shift
    openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -set_serial 4660 \
        -subj "/O=Saltern/CN=$name" -keyout "$name.key" -out "$name.crt" -addext subjectKeyIdentifier=hash "$@" 2>/dev/null
}
for name in ca other; do make $name -addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign; done
issue() { make "$@" -CA ca.crt -CAkey ca.key -addext authorityKeyIdentifier=keyid; }
issue client
issue server -addext subjectAltName=DNS:localhost,DNS:shop.test
issue localhost
openssl pkey -in client.key -aes128 -passout pass:sesame -out locked.key
cp ca.crt other.crt hashed
ln -s ca.crt "hashed/$(openssl x509 -in ca.crt -noout -hash).0"
python3 "$STATES/servers.py"
