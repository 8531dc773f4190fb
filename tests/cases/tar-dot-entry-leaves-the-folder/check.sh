# An archive's ./ entry does not change the mode or the owner of a shared folder that was already there.
converged
cmp src/data spool/data
[ "$(stat -c '%a %u' spool)" = "1777 $(id -u)" ]
