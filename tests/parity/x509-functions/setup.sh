# Ed25519 signs without randomness, so from fixed keys both sides must make the very same bytes.
key() { printf 'MC4CAQAwBQYDK2VwBCIEI%s' "$2" | base64 -d | openssl pkey -inform der -out "$1.key"; }
key ca AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
key leaf BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB
