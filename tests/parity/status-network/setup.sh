truncate -s 8M /tmp/disk.img
