# shellcheck shell=sh
# What the scripts here use, beside the prelude of tests/e2e/defaults/journal. Each runs in `pillar.root`.

# sls NAME: writes standard input to NAME.sls. `R` is the root there.
sls() { { echo '{% set R = pillar.root %}'; cat; } >"$STATES/$1.sls"; }

# run CODE ARGUMENT...: a call, whose value goes to ../out, and its log to ../err.
run() {
    wanted=$1 code=0
    shift
    "$SALTERN" call --local --retcode-passthrough --out=json -c "$CONF" "$@" >../out 2>../err || code=$?
    cat ../out ../err
    test "$code" = "$wanted"
}

# holds ID FILTER: the result of that state passes a filter of jq.
holds() { jq -e --arg id "$1" ".local[] | select(.__id__ == \$id) | $2" ../out; }

# ran ID...: just these have a result, in this order.
ran() { test "$(jq -r '.local | [.[]] | sort_by(.__run_num__) | map(.__id__) | join(" ")' ../out)" = "$*"; }

# is FILE WORD...: the file has just these words.
is() { file=$1; shift; test "$(xargs <"$file")" = "$*"; }

# fresh: the config is the old one, and nothing has reacted.
fresh() { echo old >conf; : >log; }

# settled: nothing is left to roll back.
settled() { test -z "$(find ../run -path '*/journal/atomic/*')"; }
