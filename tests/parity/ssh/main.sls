{% set keys = pillar['keys'] %}
bare:
  ssh_auth.present: [name: {{ keys[0] }}, user: ann, enc: ed25519]
with-options:
  ssh_auth.present: [name: {{ keys[1] }}, user: ann, enc: ssh-ed25519, comment: at work, options: [no-pty, 'command="echo a,b"']]
whole-line:
  ssh_auth.present: [name: 'from="192.0.2.1" ssh-ed25519 {{ keys[2] }} laptop', user: ann]
updated:
  ssh_auth.present: [name: ssh-ed25519 {{ keys[4] }} renamed, user: bob]
from-source:
  ssh_auth.present: [user: ann, source: 'salt://team.keys']
elsewhere:
  ssh_auth.present: [name: ssh-ed25519 {{ keys[0] }}, user: ann, config: '/etc/ssh/keys/%u']
no-home:
  ssh_auth.present: [name: {{ keys[0] }}, user: homeless]
no-user:
  ssh_auth.present: [name: {{ keys[0] }}, user: nosuchuser]
invalid-key:
  ssh_auth.present: [name: not*base64, user: ann]
missing-source:
  ssh_auth.present: [user: ann, source: 'salt://missing.keys']
removed:
  ssh_auth.absent: [name: {{ keys[5] }}, user: bob]
never-there:
  ssh_auth.absent: [name: {{ keys[5] }}, user: dan]
removed-by-source:
  ssh_auth.absent: [user: ann, source: 'salt://team.keys', config: .ssh/other]
managed:
  ssh_auth.manage: [user: cat, ssh_keys: [ssh-ed25519 {{ keys[4] }} four, ssh-ed25519 {{ keys[3] }} three]]

host-new:
  ssh_known_hosts.present: [name: new.example, user: dan, enc: ssh-ed25519, key: {{ keys[2] }}, hash_known_hosts: false]
host-port:
  ssh_known_hosts.present: [name: new.example, user: dan, port: 2222, enc: ssh-ed25519, key: {{ keys[3] }}, hash_known_hosts: false]
host-changed:
  ssh_known_hosts.present: [name: changed.example, enc: ssh-ed25519, key: {{ keys[2] }}, hash_known_hosts: false]
host-hashed-by-openssh:
  ssh_known_hosts.present: [name: stays.example, config: /tmp/hashed, enc: ssh-ed25519, key: {{ keys[1] }}]
host-hashed-by-us:
  ssh_known_hosts.present: [name: new.example, config: /tmp/ours, enc: ssh-ed25519, key: {{ keys[1] }}]
openssh-finds-it:
  cmd.run: [name: 'grep -q "^|1|" /tmp/ours && ssh-keygen -F new.example -f /tmp/ours >/dev/null']
host-relative:
  ssh_known_hosts.present: [name: new.example, config: relative, enc: ssh-ed25519, key: {{ keys[1] }}]
host-gone:
  ssh_known_hosts.absent: [name: gone.example, config: {{ pillar.root }}/plain]
host-never:
  ssh_known_hosts.absent: [name: never.example, user: dan]
host-absent-relative:
  ssh_known_hosts.absent: [name: never.example, config: relative]
absent-no-user:
  ssh_auth.absent: [name: {{ keys[5] }}, user: nosuchuser]
absent-missing-source:
  ssh_auth.absent: [user: ann, source: 'salt://missing.keys']
managed-no-user:
  ssh_auth.manage: [user: nosuchuser, ssh_keys: [ssh-ed25519 {{ keys[4] }} four]]
