{% set conf = pillar.root ~ '/logrotate.conf' %}
plain:
  logrotate.set: [conf_file: {{ conf }}, key: compress, value: false]
keep-none:
  logrotate.set: [conf_file: {{ conf }}, key: rotate, value: 0]
one-log:
  logrotate.set: [conf_file: {{ conf }}, key: /var/log/syslog, value: rotate, setting: 7]
