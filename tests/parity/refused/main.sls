{# States that fail only when the machine refuses the change. #}
host-present:
  host.present: [name: db, ip: 192.0.2.10]
host-absent:
  host.absent: [name: gone, ip: 192.0.2.3]
old: alias.absent
ini-options:
  ini.options_absent: [name: /etc/app.ini, sections: {main: [key]}]
ini-sections:
  ini.sections_absent: [name: /etc/app.ini, sections: [main]]
Europe/Paris: timezone.system
C.UTF-8: locale.system
leaving: user.absent
gone: group.absent
/etc/debian_version: file.absent
deb http://localhost/old stable main: pkgrepo.absent
tar: pkg.held
sed: pkg.unheld
grep: pkg.purged

changed: test.succeed_with_changes
{% for function in ['wait', 'watch'] %}
{{ function }}:
  cmd.{{ function }}: [name: touch /etc/new, watch: [changed]]
{% endfor %}
wait-script:
  cmd.wait_script: [name: 'salt://missing.sh', watch: [changed]]
