# shellcheck shell=sh
# A real journald takes the entries, and their fields.
mkdir -p ../run/run/systemd; ln -s /run/systemd/journal ../run/run/systemd/
not call --tenant shop file.touch "$PWD/$(printf 'a\nSALTERN_TENANT=blog')"
soon sh -c 'journalctl -q SALTERN_EVENT=end SALTERN_TENANT=shop | grep denials=1'
journalctl -qt saltern -p warning SALTERN_JID="$(jid)" SALTERN_BY=root | grep -F '/a\nSALTERN_TENANT=blog"'
test -z "$(journalctl -q SALTERN_TENANT=blog)"
