set -e
mkdir -p "${STATES:?}/build/app"
cd "$STATES/build"
echo fine >app/a
seq 10000 >app/b
openssl genpkey -algorithm ed25519 >app/key
tar -czf ../good.tgz app
tar -cPf ../climbs.tar --transform 's,app/b,app/../../escaped,' app/a app/b
head -c -6 ../good.tgz >../cut.tgz
rm app/key
ln -s ../.. app/up
tar -cf ../link.tar app
tar -rf ../link.tar --transform s,app/a,app/up/escaped, app/a
