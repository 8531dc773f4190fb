# shellcheck shell=sh
# The first failure puts the files back, and only what had reacted to them reacts again, in order.
sls main <<'END'
include: [site]
{{ R }}/made/page: {file.managed: [contents: page, makedirs: true]}
{{ R }}/gone: file.absent
news: {test.succeed_with_changes: [onchanges: [conf]]}
heard: {cmd.run: [name: 'echo "heard-$(cat conf)" >>log', cwd: {{ R }}, onchanges: [news]]}
chained: {module.run: [cmd.shell: [cmd: 'echo chained >>log', cwd: {{ R }}], onchanges: [heard]]}
copy: {file.managed: [name: {{ R }}/copy, contents: copy, onchanges: [conf]]}
guarded: {cmd.run: [name: echo guarded >>log, cwd: {{ R }}, onlyif: grep old conf, onchanges: [conf]]}
once: {cmd.run: [name: echo once >>log, cwd: {{ R }}]}
after_once: {cmd.run: [name: echo after-once >>log, cwd: {{ R }}, onchanges: [once]]}
late: {cmd.wait: [name: echo late >>log, cwd: {{ R }}, listen: [conf]]}
check: {cmd.run: [name: grep old conf, cwd: {{ R }}, onchanges: [conf]]}
never: {cmd.run: [name: echo never >>log, cwd: {{ R }}]}
END
fresh; echo here >gone
run 0 state.apply main atomic=True test=True; is log; not holds rollback .
run 2 state.apply main atomic=True
is conf old; is gone here; test "$(echo *)" = 'conf gone log'; settled
is log reload-new heard-new chained once after-once reload-old heard-old chained
ran conf reload "$PWD/made/page" "$PWD/gone" news heard chained copy guarded once after_once late check \
    rollback_reload rollback_heard rollback_chained rollback_check rollback
holds rollback_check '.result and .changes.stdout == "old"'
holds rollback '.result == false and (.changes | map_values(length)) == {restored: 5, reacted: 4, not_undone: 2}'
holds rollback '.changes.not_undone | has("echo once >>log")'
says 2 'Reacted again: 4. Not undone: 2.' call state.apply main atomic=True

# Each function that runs states takes it.
echo "base: {'*': [main]}" >"$STATES/top.sls"
for function in state.highstate 'state.sls main' 'state.sls_id check main'; do
    # shellcheck disable=SC2086
    run 2 $function atomic=True; is conf old; holds rollback_check .result
done
run 2 state.high "{conf: {file.absent: [name: $PWD/conf]}, bad: test.fail_without_changes}" atomic=True; is conf old
run 2 state.single file.append "$PWD/conf" text=more check_cmd=/bin/false atomic=True; is conf old
run 2 state.low "{state: file, fun: absent, name: $PWD/conf, check_cmd: /bin/false}" atomic=True; is conf old
jq -e '.local.rollback.restored | length == 1' ../out
run 0 state.single file.symlink "$PWD/gone" target=conf atomic=True; test -L gone
says 1 'atomic must be True or False' call state.apply main atomic=never

# A run that succeeds stands, and one that changes nothing writes nothing.
fresh; run 0 state.apply site atomic=True; is conf new; ran conf reload; settled
last=$(jid); run 0 state.apply site atomic=True; test "$(jid)" = "$last"

# What another has changed stays, and so nothing reacts to it.
sls edited <<'END'
include: [site]
edit: {cmd.run: [name: 'echo theirs >conf; false', cwd: {{ R }}]}
END
fresh; run 2 state.apply edited atomic=True; is conf theirs; is log reload-new
holds rollback ".changes.not_undone[\"$PWD/conf\"] == \"it has changed since\""

# A template's own changes go with a file that does not compile.
sls broken <<'END'
{% do salt.file.write(R ~ '/conf', 'rendered') %}
broken: [
END
fresh; run 1 state.apply broken atomic=True; is conf old; grep 'Restored: 1' ../out
