# shellcheck source=/dev/null
. "$STATES/rpms.sh"
for name in pinned stale older; do
    rpm_package "$name" 1.0
    rpm_package "$name" 2.0
done
rpm_package app 1.0 'Requires: library'
for name in library present gone loose server manual extras editor; do
    rpm_package "$name" 1.0
done
mv /srv/repo/noarch/loose-* "$STATES/loose.rpm"
createrepo_c --quiet --groupfile "$STATES/groups.xml" /srv/repo
(cd /srv/repo/noarch && rpm -i present-* gone-* stale-1* older-2*)
echo altered >/usr/share/demo/present && touch -d 2001-01-01 /usr/share/demo/present
printf '%s\n' '[old]' name=old baseurl=file:///srv/repo enabled=0 >/etc/yum.repos.d/old.repo
