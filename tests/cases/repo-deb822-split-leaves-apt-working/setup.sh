cat > /etc/apt/sources.list.d/case-base.sources <<'END'
Types: deb deb-src
URIs: http://a.invalid/debian
Suites: stable
Components: main
Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg
END
