# An octal number elsewhere in a YAML file keeps its value through a merge: 0400 is 256, not 400.
converged
grep -qx 'replicas: 2' pod.yml
grep -qE 'defaultMode: (0400|256)$' pod.yml
