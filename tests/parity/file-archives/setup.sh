set -e
mkdir -p fails-misfit/app forced/app/bin/run cleaned/app present retried
touch fails-misfit/app/bin cleaned/app/stray cleaned/neighbour file retried/extra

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

# Two releases for one URL. The second has another top-level entry, which the folder has already.
echo newer >build/app/README.md
touch build/extra
tar --sort=name -C build -cf newer.tar app/README.md extra
cp app.tar latest.tar
printf '#!/bin/sh\ncd "%s" && cp newer.tar latest.tar\n' "$STATES" >release.sh
