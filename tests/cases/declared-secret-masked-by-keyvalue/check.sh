# A secret that the policy declares, and the value that it replaces, are masked in the diff of file.keyvalue as in other diffs.
converged
grep -qx password=new-5d1f0c-not-real app.conf
lacks 5d1f0c "$FIRST" ../log
