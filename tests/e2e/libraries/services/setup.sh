mkdir /srv/tls
cd /srv/tls
make() {
    name=$1
    shift
    openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" \
        -keyout "$name.key" -out "$name.crt" -addext subjectKeyIdentifier=hash "$@" 2>/dev/null
}
make ca -addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign
make server -CA ca.crt -CAkey ca.key -addext authorityKeyIdentifier=keyid -addext subjectAltName=DNS:localhost
chown mysql server.key
printf '[mysqld]\nssl_cert=%s/server.crt\nssl_key=%s/server.key\n' "$PWD" "$PWD" >/etc/mysql/conf.d/tls.cnf
systemctl restart mariadb
"$PYTHON" "$STATES/vault.py" >log 2>&1

redis-cli set stale bread >/dev/null
mariadb -e 'CREATE DATABASE old_blog; CREATE USER careful REQUIRE SSL'
runuser -u postgres createuser former-clerk
