db:
  host.present: [ip: 192.0.2.1]
options:
  ini.options_present:
    - name: {{ pillar.root }}/settings.ini
    - sections: {a: {z: "one\n  two"}, b: {w: 2}}
sections:
  ini.sections_present: [name: {{ pillar.root }}/settings.ini, sections: [c]]
old.example:
  ssh_known_hosts.absent: [config: {{ pillar.root }}/known_hosts]
