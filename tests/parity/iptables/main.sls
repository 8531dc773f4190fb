web:
  iptables.chain_present

leaving:
  iptables.chain_absent

used:
  iptables.chain_absent:
    - table: mangle
    - family: ipv6

ip6tables -t mangle -S used >/srv/used:
  cmd.run

bad-name-that-is-longer-than-a-chain-may-have:
  iptables.chain_present

ssh:
  iptables.append:
    - table: filter
    - chain: INPUT
    - position: last
    - jump: ACCEPT
    - source: 192.0.2.0/24
    - dport: 22
    - proto: tcp
    - i: eth0
    - save: true

ports:
  iptables.append:
    - chain: web
    - jump: REJECT
    - reject-with: tcp-reset
    - protocol: tcp
    - dports: [80, 443]
    - source: '! 192.0.2.1'
    - tcp-flags: SYN,ACK SYN

established:
  iptables.insert:
    - chain: INPUT
    - position: 1
    - match: conntrack
    - ctstate: RELATED,ESTABLISHED
    - jump: ACCEPT
    - save: /srv/rules/early.saved

before-last:
  iptables.insert:
    - chain: INPUT
    - position: -1
    - if: lo
    - jump: web

several:
  iptables.append:
    - rules:
      - {name: dns, chain: OUTPUT, proto: udp, dport: 53, jump: ACCEPT}
      - {name: ntp, chain: OUTPUT, proto: udp, dport: 123, jump: ACCEPT}

six:
  iptables.append:
    - family: ipv6
    - chain: INPUT
    - source: 2001:db8::/32
    - jump: DROP

bad-target:
  iptables.append:
    - chain: INPUT
    - jump: NOWHERE

bad-position:
  iptables.insert:
    - chain: INPUT
    - position: 99
    - jump: DROP

tftp:
  iptables.delete:
    - chain: INPUT
    - proto: udp
    - dport: 69
    - jump: ACCEPT

bad-number:
  iptables.delete:
    - chain: INPUT
    - position: 99

{% for id, policy in [('forward', 'DROP'), ('bad-policy', 'MAYBE')] %}
{{ id }}:
  iptables.set_policy:
    - chain: FORWARD
    - policy: {{ policy }}
    - save: true
{% endfor %}

{% for chain in ['emptied', 'bad-chain'] %}
{{ chain }}:
  iptables.flush:
    - chain: {{ chain }}
{% endfor %}

(iptables -S; ip6tables -S; grep -hv '^#' /etc/iptables/rules.v4 /srv/rules/early.saved) >/srv/seen:
  cmd.run
