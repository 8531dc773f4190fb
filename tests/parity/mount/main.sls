{% set root = pillar.root %}
/mnt/new/deep:
  mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, opts: [size=2m, noexec]]
/mnt/grown:
  mount.mounted: [device: tmpfs, fstype: tmpfs, opts: size=3m]
/mnt/bound:
  mount.mounted: [device: /mnt/source, fstype: none, opts: bind, bind_mount_copy_active_opts: false]
/mnt/missing:
  mount.mounted: [device: tmpfs, fstype: tmpfs]
/mnt/later:
  mount.mounted: [device: /dev/sdx3, fstype: xfs, mount: false, mkmnt: true, pass_num: 2]
/mnt/gone:
  mount.unmounted: [persist: true]
/mnt/never:
  mount.unmounted: []
/mnt/swap:
  mount.swap: []
added:
  mount.fstab_present: [name: /dev/sdx4, fs_file: /mnt/added/, fs_vfstype: ext4, mount: false]
changed:
  mount.fstab_present: [name: /dev/sdx2, fs_file: /mnt/changed, fs_vfstype: ext4, fs_mntops: noatime]
removed:
  mount.fstab_absent: [name: /dev/sdx1, fs_file: /mnt/old]
trigger:
  file.managed: [name: {{ root }}/trigger, contents: x]
/mnt/watched:
  mount.mounted: [device: tmpfs, fstype: tmpfs, opts: size=1m, persist: false, watch: [file: trigger]]

acl-new:
  acl.present: [name: {{ root }}/plain, acl_type: user, acl_name: daemon, perms: rw]
acl-changed:
  acl.present: [name: {{ root }}/changed, acl_type: user, acl_name: daemon, perms: rwx]
acl-tree:
  acl.present: [name: {{ root }}/tree, acl_type: group, acl_name: adm, perms: rwX, recurse: true]
acl-default:
  acl.present: [name: {{ root }}/shared, acl_type: 'default:group', acl_name: adm, perms: rx]
acl-missing:
  acl.present: [name: {{ root }}/missing, acl_type: user, acl_name: daemon, perms: r]
acl-list:
  acl.list_present: [name: {{ root }}/listed, acl_type: user, acl_names: [daemon, bin], perms: rw]
acl-absent:
  acl.absent: [name: {{ root }}/cleaned, acl_type: group, acl_name: adm]
acl-list-absent:
  acl.list_absent: [name: {{ root }}/cleaned, acl_type: user, acl_names: [daemon, bin]]
