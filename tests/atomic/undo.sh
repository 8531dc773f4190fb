# shellcheck shell=sh
# `saltern undo --react`, for any job.
fresh; run 0 state.apply site; job=$(jid)
says 0 'reload   cmd.wait' admin journal "$job"
says 0 'it would react again' admin undo "$job" --react --dry-run; is conf new; is log reload-new
says 0 '2 of the 2 changes' admin undo "$job" --react; is conf old; is log reload-new reload-old
# The undo is a job like any other.
says 0 reacted admin undo last --react; is conf new; is log reload-new reload-old reload-new
# Without the flag nothing reacts, and that can be made up for.
: >log; says 2 irreversible admin undo "$job"; is log
says 0 reacted admin undo "$job" --react; is log reload-old

# A reaction has its secrets and its pillar again, and nothing shows them, though the pillar has lost them.
echo 'db_password: plum-Orchard-4471' >>../pillar/data.sls
echo 'echo "{{ pillar.colour }}" >>{{ pillar.root }}/log' >"$STATES/paint"
sls main <<'END'
include: [site]
login: {cmd.run: [name: 'echo {{ pillar.db_password }} | tee -a log; grep new conf', cwd: {{ R }}, onchanges: [conf]]}
paint: {cmd.script: [source: salt://paint, template: jinja, onchanges: [conf]]}
END
fresh; run 0 state.apply main pillar='{colour: green}'; job=$(jid)
sed -i /db_password/d ../pillar/data.sls; : >log
says 2 'exit code 1' admin undo "$job" --react >../shown
is log reload-old plum-Orchard-4471 green
for each in "$job" last; do admin journal "$each"; admin journal "$each" --out json; done >>../shown
grep -F '<secret>' ../shown; not grep plum ../shown "$JOURNAL"/*.jsonl
admin journal purge; not grep -r plum ../run
says 2 'its arguments were not kept' admin undo "$job" --react

# The journal of the last release.
for name in 1.jsonl 1.data; do sed "s|/ROOT|$PWD|g" "$STATES/journal-1/$name" >"$JOURNAL/$name"; done
echo new | tee page >new; mkdir -m 700 open
says 0 'holds no reactions' admin journal 1
says 2 'holds no reactions' admin undo 1 --react; is page old
