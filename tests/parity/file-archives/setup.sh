set -e
mkdir -p fails-misfit/app forced/app/bin/run cleaned/app present
touch fails-misfit/app/bin cleaned/app/stray cleaned/neighbour file

mkdir -p "$STATES/build/app/bin"
cd "$STATES/build"
echo run >app/bin/run
echo notes >app/README.md
chmod 750 app/bin app/bin/run
ln -s bin/run app/link
for format in tar tar.gz tar.bz2 tar.xz; do tar --sort=name --mtime=@1000 --owner=daemon -caf "../app.$format" app; done
ln app/README.md app/twin
tar --sort=name -czf ../linked.tgz app
tar --sort=name -C app -cf ../loose.tar bin README.md
python3 -c "import zipfile as z; a = z.ZipFile('../app.zip', 'w', z.ZIP_DEFLATED); [a.write(n) for n in ('app', 'app/bin', 'app/bin/run')]"
echo nonsense >../nonsense.tar
cd ..
sha256sum app.* >SUMS
