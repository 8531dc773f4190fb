# shellcheck shell=sh
# A change to the policy holds from the next job on, with no signal.
serve
make() { shop call file.touch "$PWD/$1"; }
says 1 'Denied by policy' make a
policy "write: [$PWD/a]"; make a

# In place and at the same size, once the daemon only looks at the files' times.
sleep 2.1; make a
sed "s|$PWD/a\]|$PWD/b]|" "$CONF/policy.d/test.yaml" >../edited; cat ../edited >"$CONF/policy.d/test.yaml"
says 1 'Denied by policy' make a; make b

echo 'wirte: []' >"$CONF/policy.d/wrong.yaml"
make b; says 1 'Denied by policy' make a
test "$(grep -c 'Keeping the last good policy.*wirte' ../serve.log)" = 1
rm "$CONF/policy.d/wrong.yaml"

# A job that waits in the queue gets the policy of its start.
hold() {
    rm -f shop/held shop/go
    shop call cmd.run "touch $PWD/shop/held; until test -e $PWD/shop/go; do sleep 0.05; done" >/dev/null &
    soon test -e shop/held
}
sockets() { find "/proc/${STARTED##* }/fd" -lname 'socket:*' | wc -l; }
has_sockets() { test "$(sockets)" = "$1"; }
policy "write: [$PWD/shop/**, $PWD/c], commands: ['*'], limits: {jobs: 1}"
hold; open=$(sockets)
make c >../waited & waiter=$!
soon has_sockets $((open + 1))
policy "$USUAL, limits: {jobs: 1}"; touch shop/go
not wait $waiter; grep 'Denied by policy' ../waited; test ! -e c

# A lower `jobs` counts the jobs that are running.
policy "$USUAL, limits: {jobs: 2}"; hold
policy "$USUAL, limits: {jobs: 1}"
make shop/d >../waited & waiter=$!
as daemon blog call file.touch "$PWD/blog/a"; sleep 0.5; test ! -e shop/d
touch shop/go; wait $waiter
