mkdir -p /srv/repo
: >/srv/repo/Packages
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
cd /etc/apt
echo 'deb [trusted=yes] copy:/srv/repo ./' >sources.list
printf '%s\n' '# Kept as it is' 'deb http://localhost/changed stable main' >sources.list.d/changed.list
printf '%s\n' 'deb http://localhost/dirty stable main' 'deb http://localhost/stale stable main' >sources.list.d/dirty.list
printf '%s\n' 'deb http://localhost/off stable main' >sources.list.d/off.list
printf '%s\n' 'Types: deb' 'URIs: http://localhost/paragraph' 'Suites: stable' 'Components: main' >sources.list.d/paragraph.sources
# Each refresh would try those sources, which nothing serves.
echo 'Dir::Etc::SourceParts "/nowhere";' >apt.conf.d/only-the-main-list
for name in alone shared; do
    echo "deb http://localhost/$name stable main" >"sources.list.d/$name.list"
done
echo 'deb http://localhost/neighbour stable main' >>sources.list.d/shared.list
for form in /usr/share/keyrings/debian-archive-bookworm-stable.gpg /etc/apt/trusted.gpg.d/debian-archive-bookworm-stable.asc; do
    cp "$form" "$STATES/key.${form##*.}"
done
echo 'demo demo/kept string as it was' | debconf-set-selections
