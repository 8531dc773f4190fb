set -e
odd=$(printf 'caf\351')
mkdir -p "synced/$odd-old" "modes/$odd" "${STATES:?}/tree/$odd"
touch "synced/$odd-old/$odd" "modes/$odd/$odd"
echo new >"$STATES/tree/$odd/$odd"
