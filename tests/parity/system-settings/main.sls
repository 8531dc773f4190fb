vm.swappiness:
  sysctl.present: [value: 10]
vm.drifted:
  sysctl.present: [value: 2]
vm.pair:
  sysctl.present: [value: 1 2]
vm.dirty_ratio:
  sysctl.present: [value: 10, config: /etc/sysctl.d/new/ratio.conf]
vm.missing:
  sysctl.present: [value: 1, config: {{ pillar.root }}/missing.conf]
Europe/Paris: timezone.system
generated:
  locale.present: [name: en_GB ISO-8859-1]
built-in:
  locale.present: [name: C.UTF-8]
unknown-locale:
  locale.present: [name: xx_XX.UTF-8]
chosen:
  locale.system: [name: en_GB]
