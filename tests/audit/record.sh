# shellcheck shell=sh
# A job's record says who asked, with which arguments, which scripts ran and under which policy.
serve
echo 'echo {{ 6 * 7 }}' >tree/job.sh
echo 'a: {cmd.script: [source: salt://job.sh, template: jinja]}' >tree/release.sls
shop call state.apply release 'pillar={db: {password: hunter22, port: 5432}}'
files=$(cd "$CONF/policy.d" && sha256sum -- *.yaml | sha256sum | cut -c1-64)
holds "(.by | del(.login)) == {via: \"serve\", name: \"nobody\", uid: $(id -u nobody)} and .policy == \"sha256:$files\"
    and .entries[0].script == {source: \"salt://job.sh\", digest: \"sha256:$(echo 'echo 42' | sha256sum | cut -c1-64)\"}
    and .arguments[0] == \"release\" and (.arguments[1] | contains(\"<secret>\") and contains(\"5432\"))" admin journal last
says 0 'Asked by: nobody (uid 65534) via serve' admin journal last
says 0 'salt://job.sh sha256:' admin journal last

# The kernel may have no audit, or this session's user may be fixed.
if (echo 1 >/proc/self/loginuid); then
    (echo 1 >/proc/self/loginuid; call --tenant shop state.apply release)
    holds '.by == {via: "local", name: "root", uid: 0, login: {name: "daemon", uid: 1}}' admin journal last
    (echo 0 >/proc/self/loginuid; shop call state.apply release)
    holds '.by.login.name == "root"' admin journal last
fi

# The pillar's command is journaled before the pillar's secrets are known.
echo "base: {'*': [data]}" >pillar/top.sls
echo "{host: {{ salt['cmd.run']('echo db') }}, token: plum-Orchard-4471}" >pillar/data.sls
shop call cmd.run 'true plum-Orchard-4471' stdin=unseen
holds '.arguments == ["true <secret>", "stdin=<6 bytes>"]' admin journal last
shop call state.single cmd.run 'true plum-Orchard-4471'
holds '.arguments == ["cmd.run", "true <secret>"]' admin journal last
not shop call shadow.set_password no-such-user hunter22
call cmd.run 'exit 0' env='{API_TOKEN: hunter22}'
not grep -re plum-Orchard -e hunter22 -e unseen ../run
rm pillar/top.sls

# A job that is killed has them too.
# shellcheck disable=SC2016
not call state.single cmd.run 'kill -KILL $PPID'
holds '.finished == null and .arguments[0] == "cmd.run" and .by.uid == 0' admin journal last

# A link out of the tenant's tree is a denial like any other.
ln -s "$CONF/minion" tree/link
says 1 'Denied by policy' shop call cp.get_file_str salt://link
holds '.entries[0] | .status == "denied" and (.object | endswith("tree/link"))' admin journal last

# The daemon's own jobs.
mkdir -p "$CONF/minion.d"; cat >"$CONF/minion.d/z.conf" <<END
master_type: disable
schedule: {nightly: {function: file.touch, args: [$PWD/timed], hours: 24}}
startup_states: sls
sls_list: [first]
END
echo "$PWD/first: file.touch" >"$STATES/first.sls"
"$SALTERN" minion -c "$CONF" >../minion.log 2>&1 &
STARTED="$STARTED $!"
soon holds '.[0].by == {via: "schedule", name: "nightly"}' admin journal --path timed
soon holds '.[0].by == {via: "daemon"}' admin journal --path first

# All of it outlasts the tenant's entry, and can still be undone, but with none of its commands.
shop call file.touch "$PWD/shop/last"
echo '{}' >"$CONF/policy.d/test.yaml"
holds 'map(select(.tenant == "shop")) | length >= 5' admin journal
says 0 'shop/last' admin journal last --tenant shop
says 1 'there is no tenant' admin undo last --tenant shop --react
admin undo last --tenant shop; test ! -e shop/last
says 1 'there is no tenant' admin journal --tenant ..
