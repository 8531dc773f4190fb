# shellcheck shell=sh
# What a job does in the journal is the same beside few old jobs and beside many.
looks() {
    seq 6000 >shop/conf
    strace -fc -o ../trace -e trace=%file,getdents64 "$SALTERN" call -c "$CONF" --local "$@" \
        state.single file.managed "$PWD/shop/conf" contents=new >&2
    awk '$NF == "total" { print $4 }' ../trace
}
looks; looks --tenant shop
own=$(looks) theirs=$(looks --tenant shop)
for folder in "$JOURNAL" "$SHOPS"; do
    (cd "$folder" && seq 2000 | sed 's/$/.jsonl/' | xargs truncate -s 100 && rm tally)
done
looks
test "$(looks)" -lt $((own + 50)); test "$(looks --tenant shop)" -lt $((theirs + 50))

# At max_size, one job makes room for many.
policy "$USUAL" 'journal: {max_size: 7MiB}'
looks; test "$(find "$JOURNAL" -name '*.jsonl' | wc -l)" -lt 1700
test "$(looks)" -lt $((own + 50))
test "$(find "$SHOPS" -name '*.jsonl' | wc -l)" -gt 2000

# Nor does it look at them all where its old bytes push out those of others.
policy "$USUAL, limits: {disk: 64KiB}"
for _ in 1 2 3; do test "$(looks --tenant shop)" -lt $((theirs + 50)); done
test "$(cat "$SHOPS"/*.data | wc -c)" -le 65536
