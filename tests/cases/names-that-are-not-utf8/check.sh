# Names that are not UTF-8 are copied, cleaned and given their modes like any others.
converged
odd=$(printf 'caf\351')
echo new | cmp - "synced/$odd/$odd"
[ ! -e "synced/$odd-old" ]
[ "$(stat -c %a "modes/$odd/$odd")" = 700 ]
