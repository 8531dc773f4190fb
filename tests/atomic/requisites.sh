# shellcheck shell=sh
# Which failure is the first real one.
main() { { echo 'include: [site]'; cat; } | sls main; fresh; }

# A retry that works, and a failure that a handler makes good, are none.
main <<'END'
flaky: {cmd.run: [name: 'test -e tried || ! touch tried', cwd: {{ R }}, retry: {attempts: 2, interval: 0}]}
bad: test.fail_without_changes
mend: {test.nop: [onfail: [bad], onfail_stop: false]}
END
run 0 state.apply main atomic=True; is conf new

# Other handlers run before the rollback, though they wait for states that never do.
main <<'END'
bad: test.fail_without_changes
next: test.nop
alarm: {cmd.run: [name: 'echo "alarm-$(cat conf)" >>log', cwd: {{ R }}, onfail: [bad, next]]}
needy: {test.nop: [onfail: [bad], require: [next]]}
END
run 2 state.apply main atomic=True; is log reload-new alarm-new reload-old
ran conf reload bad alarm rollback_reload rollback
fresh; run 2 state.apply main atomic=True failhard=True; is log reload-new reload-old

# A listener that fails reacts again, and the next never does.
main <<'END'
first: {cmd.wait: [name: 'echo first >>log; grep old conf', cwd: {{ R }}, listen: [conf]]}
second: {cmd.wait: [name: echo second >>log, cwd: {{ R }}, listen: [conf]]}
END
run 2 state.apply main atomic=True; is log reload-new first reload-old first
holds rollback_listener_first .result

# A parallel state ends before the rollback begins.
main <<'END'
slow:
  file.managed:
    - name: {{ R }}/slow
    - parallel: true
    - replace: false
    - onlyif: until test -e {{ R }}/failed; do sleep 0.05; done; sleep 0.2
bad: {cmd.run: [name: touch failed; false, cwd: {{ R }}]}
END
run 2 state.apply main atomic=True; holds slow '.changes != {}'; test ! -e slow; is conf old

# A nested run is part of the outer one.
sls outer <<'END'
inner: {module.run: [state.sls: [site]]}
after: {cmd.run: [name: 'echo "after-$(cat conf)" >>log', cwd: {{ R }}, onchanges: [inner]]}
bad: test.fail_without_changes
END
fresh; run 2 state.apply outer atomic=True; is conf old; is log reload-new after-new reload-old after-old

# One that is atomic itself takes back only its own.
echo 'bad: test.fail_without_changes' | main
sls outer <<'END'
{{ R }}/before: {file.managed: [contents: stays]}
inner: {module.run: [state.sls: [mods: main, atomic: true]]}
{{ R }}/after: {file.managed: [contents: stays]}
END
run 2 state.apply outer; is conf old; is before stays; is after stays; is log reload-new reload-old; settled
rm before after; run 2 state.apply outer atomic=True; is conf old; test ! -e before; test ! -e after; settled
