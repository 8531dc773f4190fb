# The root's /proc is read-only. These plain files stand in for the kernel's settings.
mount -t tmpfs tmpfs /proc/sys/vm
echo 60 >/proc/sys/vm/swappiness
echo 10 >/proc/sys/vm/dirty_ratio
echo 1 >/proc/sys/vm/drifted
printf '1\t2\n' >/proc/sys/vm/pair
printf '# Ours\n\n#vm.swappiness=1\nvm.swappiness=60\nvm.drifted = 2\nvm.pair = 1  2\n' >/etc/sysctl.conf
# Salt would ask it, although no systemd runs here.
rm /usr/bin/timedatectl
