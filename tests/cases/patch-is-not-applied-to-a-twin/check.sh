# A patch that is already applied at its own line is not applied again to a similar block further down.
converged
cmp new conf
