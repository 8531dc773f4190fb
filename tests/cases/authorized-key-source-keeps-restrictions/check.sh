# A key that its source confines to one command is still confined when the state adds options of its own.
converged
grep -q 'restrict,.*command="backup".* AAAAC3NzaC1lZDI1NTE5AAAAIE+o/wCD2s68MAu2FlnH2mitoyChm06aiTLWRMHv4TMy' keys
