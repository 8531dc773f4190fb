set -e
mkdir app
for version in 1 2; do
  echo "$version" > app/version
  tar -cf "$version.tar" app
done
cp 1.tar local.tar
cp 1.tar "$STATES/served.tar"
