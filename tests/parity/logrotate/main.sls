number:
  logrotate.set: [key: rotate, value: '8']
as-it-is:
  logrotate.set: [key: weekly, value: true]
new-flag:
  logrotate.set: [key: dateyesterday, value: true]
in-a-block:
  logrotate.set: [key: /var/log/shop.log, value: rotate, setting: 5]
added-to-a-block:
  logrotate.set: [key: /var/log/shop.log, value: create, setting: 0640 root adm]
removed-from-a-block:
  logrotate.set: [key: /var/log/shop.log, value: size, setting: false]
new-block:
  logrotate.set: [key: /var/log/new.log, value: rotate, setting: 2]
