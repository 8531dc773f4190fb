# shellcheck shell=sh
# What the journal would not keep is held for the run, or is not changed.
openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out key
secret=$(sed -n 2p key)
mkdir tree; for name in a b c; do head -c 600k /dev/urandom >tree/$name; done
sums() { cksum key tree/*; }
sums >../sums
sls main <<'END'
key: {file.managed: [name: {{ R }}/key, contents: none]}
{{ R }}/tree: file.absent
load: {cmd.run: [name: cat >/dev/null, stdin: {{ salt.file.read(R ~ '/key') | json }}, onchanges: [key]]}
end: {cmd.run: [name: '{{ pillar.end }}']}
END
run 2 state.apply main atomic=True pillar='{end: exit 1}'; sums | cmp - ../sums; holds rollback_load .result
# shellcheck disable=SC2016
run 137 state.apply main atomic=True pillar='{end: kill -KILL $PPID}'; test ! -e tree
run 0 state.recover; sums | cmp - ../sums
run 0 state.apply main atomic=True pillar='{end: exit 0}'; not grep -rF "$secret" ../run
says 2 'it held a private key' admin undo last

refused() {
    printf 'include: [site]\n%s\n' "$1" | sls main
    fresh; run 2 state.apply main atomic=True; grep "$2" ../out; is conf old; is log reload-new reload-old; settled
}
mkdir "$CONF/policy.d"; echo 'journal: {max_file: 1MiB}' >"$CONF/policy.d/test.yaml"
head -c 2M /dev/zero >large
refused "$PWD/large: {file.managed: [contents: small]}" 'Raise journal.max_file'; test "$(stat -c %s large)" = 2097152
mkdir memory; mount -t tmpfs none memory; echo here >memory/file
refused "$PWD/memory/file: file.absent" 'it lies on a tmpfs'; is memory/file here
# What the run has made itself need not come back.
sls main <<'END'
fetch: {file.managed: [name: {{ R }}/memory/download, contents: one]}
again: {file.managed: [name: {{ R }}/memory/download, contents: two, mode: 600]}
install: {file.copy: [name: {{ R }}/installed, source: {{ R }}/memory/download]}
{{ R }}/memory/download: file.absent
bad: test.fail_without_changes
END
run 2 state.apply main atomic=True; holds bad .; holds rollback '.changes | keys == ["restored"]'
test ! -e installed; test "$(ls memory)" = file
mkdir pipes; mkfifo pipes/pipe
refused "$PWD/pipes: file.absent" 'could not put it back'; test -p pipes/pipe

# The journal's disk has too little room, and then none.
mount -t tmpfs -o size=1m none "$JOURNAL"
head -c 500k /dev/zero >large
refused "$PWD/large: {file.managed: [contents: small]}" 'too full'; test "$(stat -c %s large)" = 512000
admin journal purge --entries; cat /dev/zero >"$JOURNAL/filler" || true
fresh; run 2 state.apply site atomic=True; is conf old; is log
