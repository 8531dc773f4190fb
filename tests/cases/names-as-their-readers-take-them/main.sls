web1: {host.absent: [ip: 192.0.2.1]}
six: {host.absent: [ip: '2001:db8::1']}
192.0.2.2: {host.only: [hostnames: [c]]}
mailer-daemon: alias.absent
root: {alias.present: [target: new]}
twice: {alias.present: [target: b]}
pipe: {alias.present: [target: '"|/bin/post #ops"']}
{{ pillar.root }}/python.ini:
  ini.options_present: [sections: {a: {host: new, url: u}, b: null}]
python-gone:
  ini.options_absent: [name: {{ pillar.root }}/python.ini, sections: {a: [gone], b: k}]
{{ pillar.root }}/gitconfig:
  ini.options_absent: [sections: {core: [autocrlf]}]
{{ pillar.root }}/smb.conf:
  ini.options_present: [sections: {global: {workgroup: NEW, 'fruit: aapl': 'no'}}]
vm.swappiness:
  sysctl.present: [value: 60, config: {{ pillar.root }}/sysctl.conf]
