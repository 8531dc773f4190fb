# A source counts as configured only in a file that apt reads.
for id in ending sign relative; do state "$FIRST" "$id" '.result == false'; done
# shellcheck disable=SC2016 # apt fills it in.
apt-get indextargets --no-release-info --format '$(URI)' | grep -q file:/repo/dists/stable/main
