# A template sees the pillar, whichever argument names it.
converged
for file in by-path by-name by-key; do
    test "$(cat "$file")" = Halle
done
