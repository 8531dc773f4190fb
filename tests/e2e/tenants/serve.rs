//! `saltern serve`, with clients that are not root.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};

use anyhow::{Context, ensure};
use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Host, assert_says};
use crate::support::{Answer, Debian, Minion, Result, trials};

/// The users of the tenants `shop` and `blog`, and one who has no tenant.
pub(super) const NOBODY: u32 = 65534;
const DAEMON: u32 = 1;
const STRANGER: u32 = 2;

pub fn trials() -> Vec<Trial> {
    trials![
        a_user_acts_only_as_their_own_tenant: [Root],
        a_socket_may_have_a_bare_name: [Root],
        a_client_chooses_no_config: [Root],
        a_job_uses_the_daemons_own_cache: [Root],
        a_job_is_stopped_at_its_limits: [Root],
        a_stuck_job_gives_its_results_so_far: [Root],
        a_flood_waits_in_its_own_queue: [Root],
        a_signal_reloads_the_policy_or_ends_the_daemon: [Root],
        a_module_is_compiled_and_bounded_for_a_tenant: [Root],
        a_tenant_installs_only_its_packages: [Debian],
    ]
}

/// A host whose daemon runs until this is dropped.
pub(super) struct Served {
    daemon: Child,
    log: BufReader<ChildStderr>,
    pub host: Host,
}

impl Served {
    fn new(policy: &str) -> Result<Self> {
        Self::on(Host::new()?, policy)
    }

    pub fn on(host: Host, policy: &str) -> Result<Self> {
        host.add_policy(policy)?;
        // The checkout may lie where only root can go.
        host.sh("ln $SALTERN ../saltern 2>/dev/null || cp $SALTERN ../saltern")?;
        let mut daemon = host
            .command("serve -l info")
            .stderr(Stdio::piped())
            .spawn()?;
        let log = BufReader::new(daemon.stderr.take().context("it is piped")?);
        let mut served = Self { daemon, log, host };
        served.await_log("Listening")?;
        Ok(served)
    }

    pub fn await_log(&mut self, words: &str) -> Result<()> {
        let found = (&mut self.log)
            .lines()
            .map_while(|line| line.ok())
            .any(|line| line.contains(words));
        ensure!(found, "the daemon ended without saying {words:?}");
        Ok(())
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.daemon), signal)?)
    }

    fn socket(&self) -> PathBuf {
        self.host.minion.path("run/run/saltern/serve.sock")
    }

    pub fn client(&self, uid: u32, line: &str) -> Command {
        let mut command = self.host.minion.program(self.host.minion.path("saltern"));
        command
            .uid(uid)
            .gid(uid)
            .args(["call", "--out=json", "--socket"])
            .arg(self.socket());
        command.args(shlex::split(&self.host.expand(line)).expect("the quotes are balanced"));
        command
    }

    pub fn call(&self, uid: u32, line: &str) -> Result<Answer> {
        Answer::of(&mut self.client(uid, line))
    }

    /// Sends a line as root, without waiting for the reply.
    fn send(&self, request: &Value) -> Result<UnixStream> {
        let mut stream = UnixStream::connect(self.socket())?;
        stream.write_all(format!("{request}\n").as_bytes())?;
        Ok(stream)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.signal(Signal::TERM);
        let _ = self.daemon.wait();
    }
}

fn outcome(stream: UnixStream) -> Result<Value> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str::<Value>(&line)?["outcome"].take())
}

fn a_user_acts_only_as_their_own_tenant() -> Result<()> {
    let served = Served::new("enforce: false")?;
    served.host.states("{% do salt['log.warning']('noted') %}$ROOT/own/a: {file.managed: [contents: {{ pillar.mine }}]}")?;
    let before = served.host.snapshot()?;
    for (uid, tenant) in [
        (DAEMON, "shop"),
        (STRANGER, "shop"),
        (NOBODY, "blog"),
        (NOBODY, "unknown"),
    ] {
        assert_says(
            &served.call(uid, &format!("--tenant {tenant} state.apply main"))?,
            "may act as",
        );
    }
    assert_says(
        &served.call(NOBODY, "--tenant shop file.mkdir $ROOT/other/a")?,
        "Denied by policy",
    );
    assert_eq!(served.host.snapshot()?, before);

    let answer = served.call(NOBODY, "--tenant shop --metadata state.apply main")?;
    assert_says(&answer, "noted");
    assert_eq!(
        served.host.sh("stat -c %U own/a; cat own/a")?,
        "nobody\nfor everyone\n"
    );
    assert_eq!(
        served.host.json("journal last")?["jid"],
        answer.ok()?["jid"]
    );
    assert_says(&served.host.run("serve")?, "another daemon is there");
    // With -c, the client finds the socket by itself.
    let mut client = served
        .host
        .minion
        .program(served.host.minion.path("saltern"));
    client
        .uid(NOBODY)
        .args(["call", "-c", "../conf", "--tenant", "shop", "file.remove"]);
    Answer::of(client.arg(served.host.expand("$ROOT/own/a")))?.ok()?;
    assert_eq!(served.host.json("journal last")?["function"], "file.remove");
    Ok(())
}

fn a_socket_may_have_a_bare_name() -> Result<()> {
    let host = Host::new()?;
    let mut command = host.command("serve --socket bare.sock");
    let mut daemon = command.stderr(Stdio::piped()).spawn()?;
    let log = BufReader::new(daemon.stderr.take().context("it is piped")?);
    Served { daemon, log, host }.await_log("Listening at bare.sock")
}

fn a_client_chooses_no_config() -> Result<()> {
    let served = Served::new("{}")?;
    for flag in [
        "--file-root=/",
        "--pillar-root=/",
        "--id=db01",
        "--cachedir=/tmp",
    ] {
        assert_says(
            &served.call(NOBODY, &format!("--tenant shop {flag} test.ping"))?,
            "does not go with --tenant",
        );
    }
    let ask = |key: &str, value: Value| {
        let mut request =
            json!({"format": 1, "tenant": "shop", "function": "grains.get", "args": ["id"]});
        request[key] = value;
        outcome(served.send(&request)?)
    };
    assert_eq!(ask("kwargs", json!({}))?["return"]["value"], "web01");
    for (key, value, words) in [
        ("id", json!("db01"), "unknown field"),
        ("tenant", Value::Null, "not valid"),
        ("format", json!(2), "reads format 1"),
        ("args", json!(5), "must be a list"),
    ] {
        let outcome = ask(key, value)?;
        assert!(outcome.to_string().contains(words), "{outcome}");
    }
    Ok(())
}

fn a_job_uses_the_daemons_own_cache() -> Result<()> {
    let host = Host::new()?;
    host.sh("echo 'append_minionid_config_dirs: [cachedir]' >$CONF/minion.d/z.conf")?;
    let served = Served::on(host, "{}")?;
    served
        .call(NOBODY, "--tenant shop file.mkdir $ROOT/own/a")?
        .ok()?;
    assert_eq!(served.host.json("journal last")?["function"], "file.mkdir");
    Ok(())
}

fn a_job_is_stopped_at_its_limits() -> Result<()> {
    let served =
        Served::new("tenants: {shop: {limits: {memory: 32MiB}}, blog: {limits: {time: 1s}}}")?;
    let hoard = |count| {
        served.host.states(&format!(
            "{{% set all = [] %}}{{% for _ in range({count}) %}}{{% do all.append('x' * 8000000) %}}{{% endfor %}}a: test.nop"
        ))?;
        served.call(NOBODY, "--tenant shop state.apply main")
    };
    assert_says(&hoard(40)?, "tenants.shop.limits.memory");
    hoard(2)?.ok()?;
    assert_says(
        &served.call(DAEMON, "--tenant blog test.sleep 100")?,
        "time limit",
    );
    Ok(())
}

fn a_stuck_job_gives_its_results_so_far() -> Result<()> {
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", silent.local_addr()?);
    let served = Served::new(&format!(
        "tenants: {{shop: {{urls: ['{url}/**'], limits: {{time: 10s}}}}}}"
    ))?;
    served.host.states(&format!(
        "done: test.nop\nstuck: {{file.managed: [name: $ROOT/own/file, source: '{url}/file', skip_verify: true]}}"
    ))?;
    let answer = served.call(NOBODY, "--tenant shop state.apply main")?;
    assert_says(&answer, "tenants.shop.limits.time");
    assert_says(&answer, "ended during this state");
    assert_eq!(answer.state("done")?["result"], true);
    assert_ne!(answer.code, 0);
    Ok(())
}

fn a_flood_waits_in_its_own_queue() -> Result<()> {
    let served = Served::new("tenants: {shop: {limits: {jobs: 1}}}")?;
    served.host.states("$ROOT/own/a: file.directory\nwait: {module.run: [test.sleep: [50]]}\n$ROOT/own/b: file.directory")?;
    let ask = |function, argument: &str| {
        served.send(&json!({"format": 1, "tenant": "shop", "function": function, "args": [served.host.expand(argument)]}))
    };
    let first = ask("state.apply", "main")?;
    served.host.wait_for("own/a")?;
    let waiting: Vec<_> = (0..127)
        .map(|_| ask("file.mkdir", "$ROOT/own/c"))
        .collect::<Result<_>>()?;
    let over = outcome(UnixStream::connect(served.socket())?)?;
    assert!(
        over.to_string().contains("128 jobs running or waiting"),
        "{over}"
    );
    served.call(DAEMON, "--tenant blog test.ping")?.ok()?;
    served.host.sh("test ! -e own/c")?;

    // A client that hangs up gives up its place, or has its job stopped.
    let last = waiting.into_iter().last().context("there are some")?;
    drop(first);
    assert_eq!(outcome(last)?["return"]["retcode"], 0);
    served.host.sh("test -d own/c; test ! -e own/b").map(drop)
}

fn a_signal_reloads_the_policy_or_ends_the_daemon() -> Result<()> {
    let mut served = Served::new("{}")?;
    let make = |served: &Served, name| {
        served.call(
            NOBODY,
            &format!("--tenant shop file.mkdir $ROOT/den/{name}"),
        )
    };
    served
        .host
        .add_policy("tenants: {shop: {write: [$ROOT/den/**]}}")?;
    served.signal(Signal::HUP)?;
    served.await_log("Reloaded")?;
    make(&served, "a")?.ok()?;

    served.host.add_policy("tenants: {shop: {wirte: []}}")?;
    served.signal(Signal::HUP)?;
    served.await_log("Keeping the last good policy")?;
    make(&served, "b")?.ok()?;
    served.signal(Signal::TERM)?;
    ensure!(
        served.daemon.wait()?.success() && !served.socket().exists(),
        "it did not end cleanly"
    );
    Ok(())
}

fn a_module_is_compiled_and_bounded_for_a_tenant() -> Result<()> {
    let policy = "modules: {rogue: {write: [$ROOT/own/**]}}
tenants: {shop: {functions: [rogue.*], limits: {memory: 16MiB}}}";
    let served = Served::on(Host::with_guest()?, policy)?;
    let attempt = |steps| {
        served.call(
            NOBODY,
            &format!("--tenant shop state.single rogue.wide x 'steps={steps}'"),
        )
    };
    // The module may write there, and the tenant may not.
    assert_says(&attempt("write $ROOT/den/a")?, "tenant shop is limited to");
    assert_says(&attempt("grow forever")?, "it reached its memory limit");
    attempt("grow 8; write $ROOT/own/a")?.ok()?;
    served.host.sh("test -s own/a; test ! -e den/a").map(drop)
}

fn a_tenant_installs_only_its_packages() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.file("debs.sh", include_str!("../../parity/pkg-apt/debs.sh"))?;
    minion.policy("tenants: {shop: {user: nobody, functions: [pkg.*], packages: [php-*], limits: {memory: 16MiB}}}")?;
    let installed = minion.sh(&format!(
        r#". "$STATES/debs.sh"; deb php-cli 1; deb nginx 1; publish
        install {} /usr/local/bin/tenant-saltern
        umask 077
        tenant-saltern serve -c ../conf --socket /run/new/serve.sock >/dev/null 2>&1 & trap 'kill $!' EXIT
        until test -n "$(find /run -name serve.sock -perm 666)"; do kill -0 $!; sleep 0.1; done
        for name in nginx php-cli -oDebug::NoLocking=1; do
            setpriv --reuid=nobody --clear-groups --regid=nogroup tenant-saltern call --socket /run/new/serve.sock \
                --tenant shop state.single pkg.installed "name=$name" >/dev/null || echo "not $name"
        done
        dpkg-query -Wf '${{Package}}\n' | grep -x -e nginx -e php-cli"#,
        Debian::SALTERN
    ))?;
    assert!(
        installed.ends_with("not nginx\nnot -oDebug::NoLocking=1\nphp-cli\n"),
        "{installed}"
    );
    Ok(())
}
