# The root has mounts of its own. Swap is the machine's, so these stand in for it.
printf 'Filename\tType\tSize\tUsed\tPriority\n' >/run/swaps
mount --bind /run/swaps /proc/swaps
rm /usr/sbin/swapon /usr/sbin/swapoff
cat >/usr/sbin/swapon <<'END'
#!/bin/sh
for name; do case $name in /*) printf '%s\tfile\t1020\t0\t-2\n' "$name" >>/run/swaps ;; esac; done
END
cat >/usr/sbin/swapoff <<'END'
#!/bin/sh
rest=$(grep -v "^$1" /run/swaps) && echo "$rest" >/run/swaps
END
chmod +x /usr/sbin/swapon /usr/sbin/swapoff

mkdir -p /mnt/grown /mnt/gone /mnt/source /mnt/bound /mnt/called /mnt/watched
touch /mnt/swap /mnt/swap2
for name in grown gone watched; do mount -t tmpfs -o size=1m tmpfs /mnt/$name; done
cat >/etc/fstab <<'END'
# Ours
UUID=0a1b / ext4 errors=remount-ro 0 1
tmpfs /mnt/grown tmpfs size=1m 0 0
tmpfs /mnt/gone  tmpfs size=1m
/dev/sdx1 /mnt/old ext4 defaults 0 2
/dev/sdx2 /mnt/changed ext4 defaults 0 2
END

mkdir -p tree/sub shared
touch plain changed listed cleaned tree/sub/file
setfacl -m u:daemon:r changed
setfacl -m u:daemon:r,u:bin:r,g:adm:rw cleaned
