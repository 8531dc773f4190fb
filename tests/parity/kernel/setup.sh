# Nothing here reaches the kernel: a stand-in takes the place of each program that would.
# shellcheck disable=SC2016
stand_in() {
    rm -f "/usr/bin/$1" "/usr/sbin/$1"
    printf '#!/bin/sh\n%s\n' "$2" >"/usr/sbin/$1"
    chmod +x "/usr/sbin/$1"
}
for name in halt hwclock init poweroff shutdown; do stand_in $name "echo $name \"\$@\" >>/srv/ran"; done
stand_in date 'echo date "$@" >>/srv/ran'
rm /usr/bin/hostnamectl

modules=/lib/modules/$(uname -r)
mkdir -p "$modules/kernel"
for name in dummy br_netfilter bridge pcspkr floppy called; do touch "$modules/kernel/$name.ko.xz"; done
echo kernel/fs/ext4.ko >"$modules/modules.builtin"
printf 'bridge 100 1 other\npcspkr 200 0\nfloppy 300 0\n' >/srv/loaded
stand_in lsmod 'echo Module Size Used by; cat /srv/loaded'
stand_in modprobe "test -e $modules/kernel/\$1.ko.xz && { grep -q \"^\$1 \" /srv/loaded || echo \"\$1 50 0\" >>/srv/loaded; }"
stand_in rmmod 'sed -i "/^$1 /d" /srv/loaded'
mkdir -p /etc/modules-load.d
printf 'pcspkr\n#dummy\n' | tee /etc/modules >/etc/modules-load.d/salt_managed.conf

mount -t tmpfs tmpfs /sys/kernel
mkdir -p /sys/kernel/mm/deep
echo 'always [madvise] never' | tee /sys/kernel/mm/kept >/sys/kernel/mm/enabled
echo 5 >/sys/kernel/mm/deep/number
ln -s mm /sys/kernel/link

mknod /dev/stand-in b 240 0
echo 256 >/srv/ahead
stand_in blockdev 'for word; do case $last$word in --setra*) test -z "$last" || echo "$word" >/srv/ahead ;; --getra) cat /srv/ahead ;; --get*) echo 0 ;; esac
case $word in --setra) last=$word ;; *) last= ;; esac; done'
touch /srv/empty.img
echo ext4 >/srv/formatted.img
stand_in mkfs.ext4 'exit 1'
stand_in mkfs 'for last; do :; done; echo "$2" >"$last"; echo mkfs "$@" >>/srv/ran'
stand_in blkid 'for last; do :; done; test -s "$last" || exit 2; test "$1" != -p || printf TYPE=; cat "$last"'
stand_in sync :

cp /bin/sleep /usr/local/bin/stray-worker
stray-worker 600 <&- >/dev/null 2>&1 &
