dummy:
  kmod.present: [persist: true]
listed:
  kmod.present: [mods: [br_netfilter]]
bridge:
  kmod.present: []
unknown:
  kmod.present: []
pcspkr:
  kmod.absent: [persist: true]
never:
  kmod.absent: []

kernel/link/enabled:
  sysfs.present: [value: never]
/sys/kernel/mm/kept:
  sysfs.present: [value: madvise]
kernel/mm/deep/number:
  sysfs.present: [value: 7]
kernel/missing:
  sysfs.present: [value: 1]
kernel/mm:
  sysfs.present: [value: 1]

/dev/stand-in:
  blockdev.tuned: [read-ahead: 512]
not-a-device:
  blockdev.tuned: [name: /srv/empty.img, read-ahead: 512]
/srv/empty.img:
  blockdev.formatted: [inode_size: 4096]
/srv/formatted.img:
  blockdev.formatted: []
/srv/missing.img:
  blockdev.formatted: []

stray-worker:
  process.absent: []
