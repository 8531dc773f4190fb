running:
  status.process: [name: 'salt']
not-running:
  status.process: [name: 'no-such-pro[c]ess']
calm:
  status.loadavg: [name: 15-min, maximum: 10000]
idle:
  status.loadavg: [name: 1-min, minimum: 10000]
no-such-average:
  status.loadavg: [name: 2-min]
has-room:
  disk.status: [name: /, maximum: 100%]
folder-has-room:
  disk.status: [name: /usr/share, minimum: 1 KB, absolute: true, free: true]
too-full:
  disk.status: [name: /, maximum: 1 KB, absolute: true]
no-folder:
  disk.status: [name: /nowhere, maximum: 90]
no-percentage:
  disk.status: [name: /, maximum: 101]
