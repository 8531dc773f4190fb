/data:
  mount.mounted: [device: /dev/sdx2, fstype: ext4, mount: false, pass_num: 2]
/srv/a:
  mount.mounted: [device: /dev/sdx4, fstype: ext4, mount: false]
{% for name in ['one', 'two'] %}
/mnt/{{ name }}:
  mount.mounted: [device: /mnt/source, fstype: none, opts: 'bind,ro']
{% endfor %}
/mnt/with blank:
  mount.mounted: [device: tmpfs, fstype: tmpfs, opts: 'size=10%,mode=0750,uid=daemon,exec,noauto,x-systemd.automount']
/mnt/loosened:
  mount.mounted: [device: tmpfs, fstype: tmpfs, opts: size=1M]
/mnt/named:
  mount.mounted: [device: tmpfs, fstype: tmpfs, opts: 'mode=1777,size=50%', persist: false]
/dev/sdx7:
  mount.fstab_absent: [fs_file: /old place]
