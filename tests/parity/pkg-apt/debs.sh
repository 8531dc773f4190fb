# Makes /srv/repo the only source of apt's, and defines `deb` and `publish` to fill it.
export SOURCE_DATE_EPOCH=1700000000
mkdir -p /srv/repo
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list

# deb NAME VERSION [FIELD...]: a package with a file and a configuration file. $POSTINST is its script.
deb() {
    name=$1 version=$2 tree=$(mktemp -d)
    shift 2
    chmod 755 "$tree"
    mkdir -p "$tree/DEBIAN" "$tree/etc" "$tree/usr/share/demo"
    echo "$version" | tee "$tree/etc/$name.conf" >"$tree/usr/share/demo/$name"
    echo "/etc/$name.conf" >"$tree/DEBIAN/conffiles"
    printf '%s\n' "Package: $name" "Version: $version" "Architecture: ${ARCH:-all}" \
        'Maintainer: root' 'Description: demo' "$@" >"$tree/DEBIAN/control"
    if [ -n "${POSTINST-}" ]; then
        printf '#!/bin/sh\n%s\n' "$POSTINST" | install /dev/stdin "$tree/DEBIAN/postinst"
    fi
    dpkg-deb -Znone --build "$tree" "/srv/repo/${name}_${version#*:}.deb" >/dev/null
}

publish() {
    for file in /srv/repo/*.deb; do
        dpkg-deb --field "$file"
        sum=$(sha256sum "$file")
        printf '%s\n' "Filename: ${file##*/}" "Size: $(wc -c <"$file")" "SHA256: ${sum%% *}" ''
    done >/srv/repo/Packages
    apt-get -qq update 2>/dev/null
}
