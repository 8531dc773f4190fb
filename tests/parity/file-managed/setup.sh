set -e
for name in same differs perms kept linked backed checked rejected moved merged.yaml; do echo old >"$name"; done
echo same >same
printf 'b\na\n' >moved
printf 'a: {b: 1, c: 2}\nz: [1]\n' >merged.yaml
echo '{"a":   1}' >merged.json
printf 'bin\0' >binary
mkdir folder
ln -s linked link
ln -s same replaced-link
cd "$STATES"
chmod 750 plain.txt
sha256sum main.sls plain.txt >SUMS
