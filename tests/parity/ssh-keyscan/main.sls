{% set digest = salt['cmd.shell']("cut -d' ' -f2 /etc/ssh/ssh_host_ecdsa_key.pub | base64 -d | sha256sum | cut -c-64 | sed 's/../:&/g; s/://'") %}
one-type:
  ssh_known_hosts.present: [name: 127.0.0.1, user: root, enc: ssh-ed25519, hash_known_hosts: false]
by-fingerprint:
  ssh_known_hosts.present:
    - name: 127.0.0.1
    - config: {{ pillar.root }}/by-fingerprint
    - enc: ecdsa
    - fingerprint: '{{ digest }}'
    - hash_known_hosts: false
wrong-fingerprint:
  ssh_known_hosts.present: [name: 127.0.0.1, config: {{ pillar.root }}/wrong, fingerprint: 'aa:bb']
closed-port:
  ssh_known_hosts.present: [name: 127.0.0.1, config: {{ pillar.root }}/closed, port: 2222, hash_known_hosts: false]
