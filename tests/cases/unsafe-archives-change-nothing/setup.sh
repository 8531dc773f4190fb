set -e
mkdir -p "${STATES:?}/build/app"
cd "$STATES/build"
echo fine >app/a
seq 10000 >app/b
tar -czf ../good.tgz app
tar -cPf ../climbs.tar --transform 's,app/b,app/../../escaped,' app/a app/b
head -c -6 ../good.tgz >../cut.tgz
ln -s ../.. app/up
tar -cf ../link.tar app
