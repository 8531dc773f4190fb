# Turns a Debian root into one that needs no network. It runs inside the root.
#   prepare.sh 'PACKAGES TO OFFER' 'HOSTS TO STAND IN FOR'
# /srv/mirror becomes apt's only source. For the hosts, it also gets a signature and a certificate.
set -eu
offered=$1 hosts=$2
mkdir -p /srv/mirror
cd /srv/mirror

if [ "$hosts" ]; then apt-get install -y --no-install-recommends gnupg; fi
apt-get clean
# shellcheck disable=SC2086 # A list of words.
apt-get install -y --no-install-recommends --download-only $offered
find /var/cache/apt/archives -name '*.deb' | sort | while read -r deb; do
    # apt saves the colon of an epoch as %3a, which a URL would have to escape.
    name=$(basename "$deb" | tr % _)
    mv "$deb" "$name"
    dpkg-deb --field "$name"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum "$name")"
done >Packages
: >Sources

{
    printf 'Date: %s\nArchitectures: amd64\nSHA256:\n' "$(date -Ru -d yesterday)"
    for index in Packages main/binary-amd64/Packages main/source/Sources; do
        printf ' %.64s %s %s\n' "$(sha256sum "${index##*/}")" "$(stat -c %s "${index##*/}")" "$index"
    done
} >Release
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/mirror ./' >/etc/apt/sources.list.d/mirror.list
apt-get update
printf '127.0.0.1 localhost\n127.0.1.1 web01\n' >/etc/hosts
[ "$hosts" ] || exit 0

GNUPGHOME=$(mktemp -d)
export GNUPGHOME
gpg --batch --passphrase '' --quick-generate-key 'Stand-in repository' ed25519 sign never
gpg --armor --export >signing.asc
gpg --clearsign --output InRelease Release
gpgconf --kill all

echo "127.0.0.1 $hosts" >>/etc/hosts
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=stand-in \
    -addext "subjectAltName=DNS:$(echo "$hosts" | sed 's/ /,DNS:/g')" -keyout tls.key -out tls.crt
cp tls.crt /usr/local/share/ca-certificates/stand-in.crt
update-ca-certificates
