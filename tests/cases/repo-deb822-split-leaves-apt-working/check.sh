# After a new keyring for a deb822 source of both types, apt can still read its sources, which it cannot if their keyrings differ.
# shellcheck disable=SC2016 # These are apt's variables.
apt-get indextargets --no-release-info --format '$(SITE) $(RELEASE) $(COMPONENT)' > targets || true
holds "$FIRST" '.local | type == "object"'
grep -q 'a.invalid/debian stable main' targets
