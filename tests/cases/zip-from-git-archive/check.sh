# The folders of a zip from git archive, which states no modes for them, are not writable by their group.
converged
[ "$(stat -c %a opt/app opt/app/lib opt/app/lib/code | tr '\n' ' ')" = '755 755 644 ' ]
