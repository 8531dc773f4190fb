# A key that the pillar's passphrase protects seals, opens and signs, and what is secret stays private.
export GNUPGHOME="$PWD/keys"
gpgconf --kill gpg-agent
converged
cmp plain opened
lacks 'the plan' sealed
gpg -q --batch --verify signed
gpg --batch --no-autostart --list-packets secret.asc | grep -q 'protect count'
mode keys 700
mode opened 600
mode secret.asc 600
