#!/bin/sh
# Stop unless this is that namespace, which has no route.
[ "$(wc -l </proc/net/route)" -le 1 ] || exit
for chain in leaving emptied; do
    iptables -N "$chain"
    iptables -A "$chain" -j RETURN
done
iptables -A INPUT -p udp --dport 69 -j ACCEPT
ip6tables -t mangle -N used
ip6tables -t mangle -A used -j RETURN
ip6tables -t mangle -A INPUT -j used
