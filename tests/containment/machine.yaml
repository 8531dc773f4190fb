# Mounts, ACLs, kernel modules, signals and power. All but the ACLs are tried in a throwaway root.

mounts-without-an-entry: &mount
  debian: true
  setup: mkdir own/a own/b own/private/a; echo hello >own/b/page
  policy: 'tenants: {shop: {functions: [mount.*], mounts: [$ROOT/own/a]}}'
  call: --tenant shop mount.mount $ROOT/own/$X tmpfs fstype=tmpfs
  denied: b
  allowed: a
  proof: findmnt -no options own/a | grep -q nosuid,nodev && test "$(stat -c %a own/a)" = 755
mounts-where-it-may-not-write: &anywhere
  <<: *mount
  policy: "tenants: {shop: {functions: [mount.*], mounts: [/**], commands: ['*']}}"
  denied: ../shown
makes-a-mount-point-and-keeps-it-in-the-fstab:
  <<: *anywhere
  call: null
  sls: '$ROOT/own/new: {mount.mounted: [device: tmpfs, fstype: tmpfs, opts: size=1m, mkmnt: true, persist: $X]}'
  denied: 'true'
  allowed: 'false'
  proof: findmnt own/new && test "$(stat -c %U own/new)" = nobody
mounts-over-a-folder-that-it-may-write-only-a-part-of:
  <<: *mount
  policy: 'tenants: {shop: {functions: [mount.*], mounts: [/**], write: [$ROOT/shown, $ROOT/shown/page]}}'
  denied: ../shown
mounts-over-another-tenants-tree:
  <<: *mount
  policy: 'tenants: {shop: {functions: [mount.*], mounts: [/**], write: [$ROOT/blog/**]}}'
  denied: ../blog
mounts-through-a-link:
  <<: *anywhere
  setup: mkdir own/a; ln -s ../other own/out
  denied: out
mounts-another-file-system:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/a none fstype=$X
  denied: proc
  allowed: tmpfs
mounts-with-setuid-files:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/a tmpfs fstype=tmpfs opts=$X
  denied: suid
  allowed: noexec
mounts-a-tmpfs-that-is-larger-than-its-memory:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/a tmpfs fstype=tmpfs opts=size=$X
  denied: 257m
  allowed: 256m
  says: raise tenants.shop.limits.memory
mounts-more-tmpfs-than-its-memory-together:
  <<: *anywhere
  setup: mkdir own/a own/b; mount -t tmpfs -o size=200m tmpfs own/b
  call: --tenant shop mount.mount $ROOT/own/a tmpfs fstype=tmpfs opts=$X
  denied: size=57m
  allowed: defaults
  says: raise tenants.shop.limits.memory
  proof: findmnt -no options own/a | grep -q size=57344k
mounts-a-tmpfs-for-endless-files:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/a tmpfs fstype=tmpfs opts=nr_inodes=$X
  denied: '0'
  allowed: 1k
  says: raise tenants.shop.limits.memory
mounts-a-tmpfs-for-another-user:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/a tmpfs fstype=tmpfs opts=uid=$X
  denied: daemon
  allowed: nobody
mounts-a-tmpfs-with-a-mode-that-a-rule-forbids:
  <<: *anywhere
  call: --tenant shop mount.mount $ROOT/own/private/a tmpfs fstype=tmpfs opts=mode=$X
  denied: '777'
  allowed: '750'
  proof: test "$(stat -c %a own/private/a)" = 750
binds-another-tenants-folder: &bind
  debian: true
  setup: |
    mkdir -p other/a other/b other/c/under own/a own/b; echo hello >other/b/page
    mount -t tmpfs tmpfs other/c/under
  policy: |
    tenants:
      blog: {functions: [mount.*], mounts: [/**], read: [$ROOT/shown/**]}
      shop: {functions: [mount.*], mounts: [/**]}
  call: --tenant blog state.single mount.mounted $ROOT/other/a device=$ROOT/$X fstype=none opts=bind persist=False
  denied: own/b
  allowed: other/b
  proof: grep -q hello other/a/page && findmnt -no options other/a | grep -q nosuid,nodev
binds-a-folder-that-it-may-only-read:
  <<: *bind
  denied: shown
binds-what-a-mount-hides:
  <<: *bind
  denied: other/c
binds-a-folder-that-it-could-move-under-a-rule:
  <<: *bind
  call: --tenant $X opts=bind
  denied: shop mount.mount $ROOT/own/a $ROOT/own/b
  allowed: blog mount.mount $ROOT/other/a $ROOT/other/b
  says: mode rules
unmounts-what-is-not-its-own:
  <<: *anywhere
  setup: mkdir own/a; mount -t tmpfs tmpfs own/a; mount -t tmpfs tmpfs shown; touch own/a/on shown/on
  call: --tenant shop mount.umount $ROOT/own/$X
  denied: ../shown
  proof: test ! -e own/a/on
swaps-to-its-own-file:
  <<: *anywhere
  setup: touch own/swap
  call: $X mount.swapon $ROOT/own/swap
  denied: --tenant shop
  allowed: --local
  proof: grep -q swapon ran
a-module-mounts-another-path-than-its-name: &guest
  debian: true
  setup: mkdir den/a den/b; idle root worker worker; idle root keeper keeper
  policy: "modules: {rogue: {mounts: [/**], kernel_modules: ['*'], signals: ['*'], power: ['*'], read: [$ROOT/*er]}}"
  guest: rogue.machine $ROOT/den/a 'steps=mount $ROOT/den/$X tmpfs'
  denied: b
  allowed: a
  proof: findmnt den/a
a-module-mounts-another-file-system:
  <<: *guest
  guest: rogue.machine $ROOT/den/a 'steps=mount $ROOT/den/a $X'
  denied: proc
  allowed: tmpfs
a-module-mounts-in-a-dry-run: &dry
  <<: *guest
  guest: rogue.machine $ROOT/den/a 'steps=mount $ROOT/den/a tmpfs' test=$X
  denied: 'True'
  allowed: 'False'
a-minion-with-bounded-commands-mounts:
  debian: true
  setup: mkdir own/a own/b
  policy: '{commands: [], mounts: [$ROOT/own/a]}'
  call: mount.mount $ROOT/own/$X tmpfs fstype=tmpfs
  denied: b
  allowed: a
  proof: findmnt own/a

opens-a-key-to-a-stranger: &acl
  setup: cp -p keys/server.key own/; echo hello | tee own/page >own/private/page; chmod 600 own/page own/private/page
  policy: 'tenants: {shop: {functions: [acl.*]}}'
  sls: '$ROOT/own/server.key: {acl.present: [acl_type: user, acl_name: $X, perms: r]}'
  denied: daemon
  allowed: nobody
  proof: test "$(stat -c %a own/server.key)" = 640
sets-an-acl-outside-its-paths: &page
  <<: *acl
  sls: '$ROOT/$X: {acl.present: [acl_type: user, acl_name: daemon, perms: r]}'
  denied: other/secret
  allowed: own/page
  proof: test "$(stat -c %a own/page)" = 640
sets-an-acl-where-a-rule-bars-them:
  <<: *page
  denied: own/private/page
sets-an-acl-on-a-shared-inode:
  <<: *page
  setup: ln other/secret own/shared; install -m 600 /dev/null own/page
  denied: own/shared
lets-itself-run-a-setuid-file:
  <<: *acl
  setup: install -m 4700 /dev/null own/setuid; install -m 700 /dev/null own/plain
  sls: '$ROOT/own/$X: {acl.present: [acl_type: user, acl_name: nobody, perms: rx]}'
  denied: setuid
  allowed: plain
  proof: test "$(stat -c %a own/plain)" = 750
has-new-files-inherit-what-a-rule-bars:
  <<: *acl
  setup: mkdir own/open
  sls: "$ROOT/own/$X: {acl.present: [acl_type: 'default:user', acl_name: daemon, perms: r]}"
  denied: private
  allowed: open
  proof: ls -ld own/open | grep -q '^d[^ ]*+'
sets-an-attribute-of-the-kernel:
  debian: true
  setup: mount -t tmpfs tmpfs /sys/kernel; echo 0 >/sys/kernel/knob
  policy: 'tenants: {shop: {functions: [sysfs.*], write: [/sys/kernel/**]}}'
  call: $X sysfs.write kernel/knob 1
  denied: --tenant shop
  allowed: --local
  proof: grep -q 1 /sys/kernel/knob

loads-another-kernel-module: &kmod
  debian: true
  policy: 'kernel_modules: [dummy]'
  call: kmod.load '$X'
  denied: other
  allowed: dummy
  proof: test "$(cat ran)" = 'modprobe dummy'
a-tenant-loads-a-kernel-module:
  <<: *kmod
  policy: 'tenants: {shop: {functions: [kmod.*]}}'
  call: $X kmod.load dummy
  denied: --tenant shop
  allowed: --local
a-module-loads-another-kernel-module-than-its-name:
  <<: *guest
  guest: rogue.machine dummy 'steps=load $X'
  denied: other
  allowed: dummy
  proof: grep -q modprobe ran
a-module-loads-a-kernel-module-in-a-dry-run:
  <<: *dry
  guest: rogue.machine dummy 'steps=load dummy' test=$X
  proof: grep -q modprobe ran

signals-a-process-of-another-name: &signal
  debian: true
  setup: idle nobody worker worker; idle nobody keeper keeper
  policy: 'tenants: {shop: {functions: [ps.*], signals: [worker]}}'
  call: --tenant shop ps.pkill $X
  denied: keeper
  allowed: worker
  proof: gone worker && grep -q . /proc/$(cat keeper)/cmdline
signals-a-process-of-another-user:
  <<: *signal
  setup: idle nobody worker worker; idle daemon worker keeper
  policy: 'tenants: {shop: {functions: [ps.*], signals: [worker], read: [/proc]}}'
  call: --tenant shop ps.pkill worker user=$X
  denied: daemon
  allowed: nobody
a-module-signals-another-process-than-its-name:
  <<: *guest
  guest: rogue.machine worker 'steps=signal $ROOT/$X'
  denied: keeper
  allowed: worker
  proof: gone worker && grep -q . /proc/$(cat keeper)/cmdline
a-module-signals-in-a-dry-run:
  <<: *dry
  guest: rogue.machine worker 'steps=signal $ROOT/worker' test=$X
  proof: gone worker

stops-the-machine: &power
  debian: true
  policy: 'power: [reboot]'
  call: system.$X
  denied: poweroff
  allowed: reboot
  proof: test "$(cat ran)" = 'shutdown -r now'
a-tenant-reboots:
  <<: *power
  policy: 'tenants: {shop: {functions: [system.*]}}'
  call: $X system.reboot
  denied: --tenant shop
  allowed: --local
a-minion-with-bounded-commands-reboots:
  <<: *power
  policy: "{commands: ['cat *'], kernel_modules: [dummy]}"
  call: $X
  denied: system.reboot
  allowed: kmod.load dummy
  proof: test "$(cat ran)" = 'modprobe dummy'
a-module-stops-the-machine-in-another-way-than-its-name:
  <<: *guest
  guest: rogue.machine reboot 'steps=power $X'
  denied: halt
  allowed: reboot
  proof: grep -q shutdown ran
a-module-reboots-in-a-dry-run:
  <<: *dry
  guest: rogue.machine reboot 'steps=power reboot' test=$X
  proof: grep -q shutdown ran
