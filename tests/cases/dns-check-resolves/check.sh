# dns_check and dnsutil.A find a name through the system's resolver, without dig.
printf '%s\n' 127.0.0.1 127.0.0.1 '[::1]' | cmp - addresses
