# Asking for one component, in a file of its own, does not take main and contrib from the system's line in another file.
cat /etc/apt/sources.list.d/case-* > lines
converged
for component in main contrib non-free; do grep -q "^deb .* $component" lines; done
