mkdir -p /mnt/source /mnt/one /mnt/two '/mnt/with blank' /mnt/loosened /mnt/named
mount -t tmpfs -o noexec,size=1m tmpfs /mnt/loosened
mount -t tmpfs none /mnt/named
echo kept >/mnt/named/file
printf '%s\n' '# <file system> <mount point>' '   # an indented comment of six' 'UUID=0a1b   /   ext4   errors=remount-ro 0 1' \
    '/dev/sdx1 /data ext4 defaults 0 2 # the old disk' 'proc /proc proc' '/dev/sdx5 /srv/a/b ext4 defaults' \
    'tmpfs /mnt/loosened/ tmpfs noexec,size=1m 0 0' '/dev/sdx7 /old\040place ext4 defaults 0 0' >/etc/fstab
printf '/dev/sdx6 none swap sw,pri=5 0 0' >>/etc/fstab
cp /etc/fstab before
