set -e
fill() {
    mkdir -p "$1/sub/deep"
    for name in a.conf b.log sub/c.conf sub/deep/d; do echo "$name" >"$1/$name"; done
    ln -s a.conf "$1/link"
}
for name in modes owners shallow silent only-dirs children cleaned synced doomed template moving tidy tidy-dirs full; do fill "$name"; done
rm synced/link
for name in file forced backed blocked gone original overwritten occupied renamed target single displaced \
    link-forced link-backed link-blocked stamped; do echo "$name" >"$name"; done
mkdir right wrong folder vacant link-folder linked relinked
mkdir -p hollow/a/b partly/a partly/b
touch partly/b/file
mkdir piped spared
mkfifo piped/pipe
touch spared/file
chmod 640 original
ln -s right alias
ln -s right alias-refused
ln -s nowhere dangling
for name in link-right link-wrong link-owner; do ln -s target $name; done
ln single twin
touch -d '10 days ago' tidy/b.log tidy/sub/c.conf
cd "$STATES"
chmod 755 tree/one.txt
mkdir tree/empty
ln -s one.txt tree/link
mkdir -p links/empty links/full over-links
touch links/full/file over-links/full
ln -s empty links/to-empty
ln -s full links/to-full
