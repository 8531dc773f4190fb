# shellcheck source=/dev/null
. "$STATES/debs.sh"
for name in pinned ranged starred older newer stale held frozen released asked gone wiped residue versioned cached; do
    deb "$name" 1.0-1
    deb "$name" 2.0-1
done
deb app 1.0-1 'Depends: library' 'Recommends: extra'
deb library 1.0-1
deb extra 1.0-1
deb present 1:1.0-1
deb loose 1.0-1
mv /srv/repo/loose_1.0-1.deb "$STATES/"
deb unsatisfiable 1.0-1 'Depends: no-such-package'
dpkg --add-architecture i386
ARCH=i386 deb foreign 1.0-1
publish
(cd /srv/repo && dpkg -i present_* older_2* newer_2* stale_1* held_1* frozen_1* released_2* asked_1* gone_1* wiped_1* residue_1* versioned_2*)
dpkg -r residue
printf '%s hold\n' frozen released | dpkg --set-selections
