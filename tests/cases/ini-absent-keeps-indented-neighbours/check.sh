# Removing a flush-left option from a git config keeps the indented options below it, as git reads them.
converged
lacks autogc config
[ "$(git config -f config receive.denyDeletes)" = true ]
[ "$(git config -f config receive.denyNonFastForwards)" = true ]
