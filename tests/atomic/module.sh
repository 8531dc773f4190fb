# shellcheck shell=sh
# What reacted with a module's grant does not react again with the operator's.
mkdir "$CONF/minion.d" "$CONF/policy.d"
echo "module_dirs: [$PWD/../modules]" >"$CONF/minion.d/test.conf"
digest=$(sha256sum <../modules/rogue.wasm | cut -d ' ' -f 1)
cat >"$CONF/policy.d/test.yaml" <<END
modules: {rogue: {digest: 'sha256:$digest', functions: ['*'], write: [$PWD/**], commands: ['*'], urls: ['salt://**'],
                  pillar: ['*'], grains: ['*'], options: ['*']}}
END
sls inner <<'END'
conf: {file.managed: [name: {{ R }}/conf, contents: new]}
reload: {module.run: [cmd.run: [cmd: [cp, {{ R }}/conf, {{ R }}/log], python_shell: false], onchanges: [conf]]}
END
echo 'outer: {rogue.wide: [steps: call state.sls inner]}' | sls main

fresh; run 0 state.apply main; is log new
says 2 'with the grant of the module rogue' admin undo last --react; is conf old; is log new

echo 'bad: test.fail_without_changes' >>"$STATES/main.sls"
fresh; run 2 state.apply main atomic=True; is conf old; is log; grep 'the module rogue has started its run' ../out

# Nor is drift repaired, with the operator's grant, to a highstate that had a module's.
echo 'saltern_drift: repair' >"$CONF/minion.d/drift.conf"
echo "base: {'*': [inner]}" >"$STATES/top.sls"
watchlist=${JOURNAL%/*}/saltern/drift/watchlist
echo 'outer: {rogue.wide: [steps: call state.top top.sls]}' | sls main
fresh; run 0 state.apply main; is log new; test ! -e "$watchlist"
echo 'outer: {module.run: [state.top: [top.sls]]}' | sls main
fresh; run 0 state.apply main; is log new; test -e "$watchlist"
