# After a component is added to a paragraph of both types, apt can still read its sources.
converged
# shellcheck disable=SC2016 # These are apt's variables.
apt-get indextargets --no-release-info --format '$(TARGET_OF) $(SITE) $(COMPONENT)' > targets
for target in 'deb .* main' 'deb .* contrib' 'deb-src .* main'; do grep a.invalid targets | grep -qx "$target"; done
