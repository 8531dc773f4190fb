# Each state changes its own line of the fstab, as findmnt reads it, and no mount is made twice.
converged
findmnt --fstab -rno source,target,options >after
diff - after <<'END'
UUID=0a1b / errors=remount-ro
/dev/sdx2 /data defaults
proc /proc 
/dev/sdx4 /srv/a defaults
/dev/sdx5 /srv/a/b defaults
tmpfs /mnt/loosened size=1M
/dev/sdx6 none sw,pri=5
/mnt/source /mnt/one bind,ro
/mnt/source /mnt/two bind,ro
tmpfs /mnt/with\x20blank size=10%,mode=0750,uid=daemon,exec,noauto,x-systemd.automount
END
[ "$(grep -cvxFf /etc/fstab before)" = 3 ]
grep -q 'sdx2.* # the old disk$' /etc/fstab
findmnt -no options /mnt/loosened | lacks noexec
findmnt -no options /mnt/two | grep -q '^ro'
grep -q kept /mnt/named/file

# A policy that is learned from a mount allows that mount.
saltern() { /opt/saltern/bin/saltern "$@" -c ../conf; }
saltern call --local mount.mount /mnt/source tmpfs fstype=tmpfs opts=size=1m,strictatime
saltern policy learn last >learned
umount /mnt/source
mkdir -p ../conf/policy.d
cp learned ../conf/policy.d/learned.yaml
saltern call --local mount.mount /mnt/source tmpfs fstype=tmpfs opts=size=1m,strictatime
findmnt /mnt/source
