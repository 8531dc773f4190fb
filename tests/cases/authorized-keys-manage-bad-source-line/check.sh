# If a line of its source is damaged, ssh_auth.manage fails and removes no key.
state "$FIRST" team '.result == false'
printf '%s\n' 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE+o/wCD2s68MAu2FlnH2mitoyChm06aiTLWRMHv4TMy first' 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIF3CA5fRUKC9vLzugn77Qj7A69QuhxAG2qlQezmxrn+N second' | cmp - keys
