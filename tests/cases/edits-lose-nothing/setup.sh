set -e
mkdir -p cleaned/sub cleaned/synced tidied/old
touch cleaned/sub/kept.log cleaned/sub/stray cleaned/synced/stray tidied/old/precious tidied/old/junk
echo self >self
printf 'BEGIN\nmine\nBEGIN\nold\nEND\n' >block
printf 'a=1' >keys
printf '  anchor\n' >indented
mkdir "${STATES:?}/tree"
touch "$STATES/tree/file"
