# shellcheck shell=sh
# A tenant's rollback has the tenant's grant, as it is by then.
mkdir own tree "$CONF/policy.d"; echo old | tee own/conf >theirs; chown -R nobody own
policy() {
    echo "tenants: {shop: {user: nobody, file_roots: [$PWD/tree], functions: [file.*, cmd.*, test.*], $1}}" \
        >"$CONF/policy.d/test.yaml"
}
usual="write: [$PWD/own/**], commands: ['cp **']"
policy "$usual"
cat >tree/site.sls <<END
conf: {file.managed: [name: $PWD/own/conf, contents: new]}
reload: {cmd.run: [name: cp $PWD/own/conf $PWD/own/loaded, python_shell: false, onchanges: [conf]]}
END
echo "{include: [site], $PWD/theirs: file.absent}" >tree/greedy.sls
echo '{include: [site], stuck: {test.fail_without_changes: [retry: {attempts: 60, interval: 1}]}}' >tree/stuck.sls
rolled_back() { is own/conf old; is own/loaded old; test "$(stat -c %U own/loaded)" = nobody; settled; }
killed() {
    echo old >own/conf; rm -f own/loaded
    "$SALTERN" call -c "$CONF" --tenant shop state.apply stuck atomic=True &
    soon is own/loaded new; kill -KILL $!; wait $! || true
}

run 2 --tenant shop state.apply greedy atomic=True; grep 'Denied by policy' ../out; is theirs old; rolled_back

# Root's run runs nothing of a tenant's, and says who will.
killed; run 0 state.single test.nop root; is own/conf new; grep 'tenant shop state.recover' ../out
rm own/loaded; run 0 --tenant shop state.single test.nop next; rolled_back

for daemon in serve minion; do
    killed; rm own/loaded
    "$SALTERN" "$daemon" -c "$CONF" &
    trap 'kill $!' EXIT
    soon settled; kill $!; wait; trap - EXIT; rolled_back
done

# The daemon does not wait for the tenant's next run when one of its own jobs is killed.
rm own/loaded
"$SALTERN" serve -c "$CONF" --socket ../socket &
server=$!; trap 'kill $server' EXIT; soon test -S ../socket
"$SALTERN" call --socket ../socket --tenant shop state.apply stuck atomic=True &
soon is own/loaded new
kill -KILL "$(sed 's/.*PID \([0-9]*\).*/\1/' "${JOURNAL%/*}/saltern/tenants/shop/state.lock")"
soon settled; kill $server; wait; trap - EXIT; rolled_back

# What the tenant has lost meanwhile is not done, even where the policy is not enforced.
killed; policy "write: [$PWD/own/**]"; echo 'enforce: false' >"$CONF/policy.d/lax.yaml"
run 0 --tenant shop state.recover; is own/conf old; is own/loaded new; grep 'Denied by policy' ../out
rm "$CONF/policy.d/lax.yaml"; policy "$usual"
killed; policy "write: [$PWD/elsewhere/**]"
run 0 --tenant shop state.recover; is own/conf new; grep not_undone ../out
