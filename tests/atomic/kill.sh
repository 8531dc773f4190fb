# shellcheck shell=sh
# A run that is interrupted rolls itself back. One that is killed is rolled back by whoever comes next.
sls main <<'END'
include: [site]
end: {cmd.run: [name: 'kill -{{ pillar.get("signal", "KILL") }} $PPID; sleep 1']}
END
killed() { fresh; run 137 state.apply "${1:-main}" atomic=True; is conf new; not settled; }
rolled_back() { is conf old; is log reload-new reload-old; settled; }

fresh; run 143 state.apply main atomic=True pillar='{signal: TERM}'; rolled_back; holds rollback_reload .result

# Neither a dry run, a plan nor a purge gets in the way.
killed
test "$(stat -c %a "$JOURNAL"/atomic "$JOURNAL"/atomic/* | xargs)" = '700 600'
run 0 state.single test.nop dry test=True; is conf new
holds dry '.warnings[0] | test("The real run first rolls it back")'
run 0 state.plan site atomic=True; is conf new; is log reload-new
holds rollback '.result == null'; holds conf '.__plan__.after == ["rollback"]'
says 2 'The real run first rolls it back' admin plan --local site
says 0 'has yet to be rolled back' admin journal purge --entries
run 0 state.single file.copy "$PWD/seen" source="$PWD/conf"; rolled_back; is seen old
holds "$PWD/seen" '.warnings[0] | test("did not end, and was rolled back")'
run 0 state.recover; rolled_back; jq -e '.local == {}' ../out

killed; says 2 reacted admin undo last --react; rolled_back

killed
"$SALTERN" minion -c "$CONF" &
trap 'kill $!' EXIT
soon settled; kill $!; wait; trap - EXIT; rolled_back

# A highstate that was rolled back is not what drift is repaired to.
mkdir "$CONF/minion.d"; echo 'saltern_drift: repair' >"$CONF/minion.d/drift.conf"
echo "base: {'*': [top_site]}" >"$STATES/top.sls"
echo "$PWD/conf: {file.managed: [contents: old]}" >"$STATES/top_site.sls"
run 0 state.apply atomic=True
echo '{include: [site], bad: test.fail_without_changes}' >"$STATES/top_site.sls"
fresh; run 2 state.apply atomic=True; rolled_back
"$SALTERN" minion -c "$CONF" 2>../daemon &
trap 'kill $!' EXIT
has_looked() { test -z "$(ls "${JOURNAL%/*}/saltern/drift/runs")"; }
soon has_looked; rolled_back
echo edited >conf; soon grep -q 'Drift was' ../daemon
is conf old

# Nor is the rollback of a killed run drift, though that run had left the file as the highstate wants it.
released() { test "$(grep -c 'is not repaired' ../daemon)" -ge "$1"; }
sls back <<'END'
conf: {file.managed: [name: {{ R }}/conf, contents: old]}
end: {cmd.run: [name: 'kill -KILL $PPID']}
END
run 0 state.single file.managed "$PWD/conf" contents=hotfix; soon released 1
run 137 state.apply back atomic=True; soon has_looked
run 0 state.recover; soon released 2
cat ../daemon; kill $!; wait; trap - EXIT; is conf hotfix
rm -r "$CONF/minion.d"

# A later Saltern's file is left to that.
killed; printf '\7' | dd of="$(echo "$JOURNAL"/atomic/*)" conv=notrunc
run 2 state.recover; is conf new; grep 'it has format 7' ../err
printf '\1' | dd of="$(echo "$JOURNAL"/atomic/*)" conv=notrunc; run 0 state.recover; rolled_back

# A reaction that kills each rollback does not stop every run from then on.
sls deadly <<'END'
include: [site]
end: {cmd.run: [name: 'kill -KILL $PPID', onchanges: [conf]]}
END
killed deadly
for _ in 1 2 3; do run 137 state.recover; done
run 0 state.recover; is conf old; settled; grep '3 rollbacks were killed' ../out

# What the system refuses to put back, the next run tries again.
mkdir locked; echo old >locked/conf
sls locked <<'END'
{{ R }}/locked/conf: {file.managed: [contents: new]}
lock: {cmd.run: [name: 'mount --bind -o ro locked locked; false', cwd: {{ R }}]}
END
run 2 state.apply locked atomic=True; is locked/conf new; holds rollback '.comment | endswith("The next run tries again.")'
umount locked; run 0 state.single test.nop next; is locked/conf old; settled
