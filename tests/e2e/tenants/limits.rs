//! A tenant's limits, for its whole job and from job to job.
//!
//! Nothing here forks or writes without end, so a limit that fails harms no machine.

use std::process::Stdio;

use libtest_mimic::Trial;

use super::{Host, assert_says};
use crate::support::{Answer, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        programs_are_held_on_this_machine: [Root, Tool("flock")],
        programs_are_held_without_a_cgroup: [Debian],
        a_job_that_root_starts_is_held: [Root],
        what_is_kept_for_a_tenant_is_bounded: [Root],
        services_and_packages_are_not_held: [Debian],
    ]
}

/// Whatever a program starts after this has the lock, so that is free only once they have all ended.
const LOCK: &str = "exec 9>lock; flock -s 9";

/// Leaves a process in a session of its own, whose parent has gone.
const DAEMON: &str = "(setsid sleep 90 >/dev/null 2>&1 &)";

impl Host {
    /// Lets `shop` run anything. `more` is added to its entry.
    fn limit(&self, limits: &str, more: &str) -> Result<()> {
        self.add_policy(&format!(
            "tenants: {{shop: {{commands: ['*'], limits: {{{limits}}}, {more}}}}}"
        ))
    }

    fn shell_line(script: &str, more: &str) -> String {
        let script = format!("cd $ROOT/own; {LOCK}; {script}");
        let script = shlex::try_quote(&script).expect("it has no NUL");
        format!("call --out=json --tenant shop cmd.run cmd={script} shell=/bin/sh {more}")
    }

    /// Runs a script as a job of `shop`.
    fn shell(&self, script: &str) -> Result<Answer> {
        self.run(&Self::shell_line(script, ""))
    }

    fn assert_all_have_ended(&self) -> Result<()> {
        self.sh("flock -w 20 own/lock true").map(drop)
    }

    /// Checks that the script reaches the limit `key`, and that nothing of it is left when the job ends.
    fn assert_reaches(&self, key: &str, script: &str) -> Result<()> {
        let answer = self.shell(script)?;
        assert_says(&answer, &format!("set tenants.shop.limits.{key} in"));
        assert_eq!(answer.code, 1, "{answer}");
        self.sh("flock -n own/lock true").map(drop)
    }
}

/// With a cgroup, if root can have one here.
fn programs_are_held_on_this_machine() -> Result<()> {
    let host = Host::new()?;
    programs_are_held(&host)?;
    if host.sh("test -w /sys/fs/cgroup/pids/tasks").is_ok() {
        let answer = host.shell("grep :pids: /proc/self/cgroup")?;
        let group = answer.ok()?.as_str().and_then(|it| it.rsplit(':').next());
        assert_says(&answer, "/saltern-job-shop-");
        host.sh(&format!(
            "test ! -e /sys/fs/cgroup/pids{}",
            group.unwrap_or_default()
        ))?;
    }
    Ok(())
}

fn programs_are_held_without_a_cgroup() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    // `RLIMIT_NPROC` would count the processes of other tests too.
    minion.sh("sed -i s/^nobody:x:65534/nobody:x:60999/ /etc/passwd")?;
    let host = Host::on(minion, String::new(), false)?;
    programs_are_held(&host)?;

    host.limit("", "")?;
    host.shell("ipcmk --shmem 1M")?.ok()?;
    host.sh("! ipcs --shmems | grep nobody")?;

    // The kernel counts no write to a tmpfs, and it takes memory.
    host.sh("mount -t tmpfs -o size=100m,uid=60999 tmpfs own")?;
    let fill = "for n in `seq 60`; do head -c 900K /dev/zero >file$n; done; sleep 20";
    host.limit("disk: 1MiB", "")?;
    host.assert_reaches("disk", fill)?;
    host.sh("rm own/*")?;
    host.limit("memory: 32MiB, disk: 1GiB", "")?;
    host.assert_reaches("memory", fill)
}

fn programs_are_held(host: &Host) -> Result<()> {
    host.limit("processes: 20, memory: 32MiB", "")?;
    host.shell("for n in `seq 15`; do sleep 0.3 & done; wait")?
        .ok()?;
    host.assert_reaches("processes", "for n in `seq 100`; do sleep 90 & done; wait")?;
    let bomb = "f() { [ $1 = 0 ] || { f $(($1 - 1)) & f $(($1 - 1)) & }; exec sleep 90; }; (f 7) & exec sleep 90";
    host.assert_reaches("processes", bomb)?;

    // Each of these holds 12 MB while it waits to write.
    let hoard = |count, seconds| {
        format!(
            "for n in `seq {count}`; do dd if=/dev/zero bs=12M count=1 status=none | sleep {seconds} & done; wait"
        )
    };
    host.shell(&hoard(1, 0.3))?.ok()?;
    host.assert_reaches("memory", &hoard(4, 20.0))?;

    host.shell("head -c 500K /dev/zero >small")?.ok()?;
    host.assert_reaches("disk", "head -c 20M /dev/zero >large")?;
    host.sh("test $(stat -c %s own/large) -le 1048576")?;
    host.assert_reaches(
        "disk",
        "for n in 1 2 3 4 5; do head -c 500K /dev/zero >part$n; done",
    )?;

    nothing_stays_without_a_grant(host)?;
    what_stays_is_bounded(host)
}

fn nothing_stays_without_a_grant(host: &Host) -> Result<()> {
    host.limit("", "")?;
    // The last is a new process before anyone has found it.
    let hopper =
        "hop() { [ $1 = 0 ] && exec sleep 90; hop $(($1 - 1)) & }; hop 900 >/dev/null 2>&1";
    for (script, more) in [("sleep 90", "bg=True"), (DAEMON, ""), (hopper, "")] {
        let answer = host.run(&Host::shell_line(script, more))?;
        assert_says(&answer, "set tenants.shop.background: true");
        host.sh("flock -n own/lock true")?;
    }
    host.shell("sleep 0.1 >/dev/null 2>&1 &")?.ok()?;

    let script = format!("{DAEMON}; touch begun; sleep 90");
    let mut job = host.command(&Host::shell_line(&script, ""));
    let mut job = job.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    host.wait_for("own/begun")?;
    host.sh("kill -KILL $(pgrep -of '^[^ ]* call --out=json .*cd $ROOT/own')")?;
    job.wait()?;
    host.assert_all_have_ended()?;

    host.limit("time: 3s", "")?;
    host.assert_reaches("time", &format!("{DAEMON}; sleep 90"))
}

fn what_stays_is_bounded(host: &Host) -> Result<()> {
    host.limit("processes: 20", "background: true")?;
    let until_told = "timeout 90 sh -c 'until test -e stop; do sleep 0.1; done'";
    host.run(&Host::shell_line(
        &format!("touch stays; {until_told}"),
        "bg=True",
    ))?
    .ok()?;
    host.wait_for("own/stays")?;
    // Two of these are too many together, and one is ended.
    let crowd = |name| {
        format!(
            "flock {name} sh -c 'for n in `seq 9`; do sleep 90 & done; echo $PPID >{name}.pid; wait' >/dev/null 2>&1 9>&- &"
        )
    };
    host.shell(&crowd("one"))?.ok()?;
    host.wait_for("own/one.pid")?;
    host.sh("sleep 1; ! flock -n own/one true")?;
    host.shell(&crowd("two"))?.ok()?;
    host.wait_for("own/two.pid")?;
    host.sh("cd own; timeout 20 sh -c 'until flock -n one true || flock -n two true; do sleep 0.1; done'
        ! flock -n lock true || exit 1
        for name in one two; do flock -n $name true || kill $(ps -o ppid= $(cat $name.pid)); done
        touch stop; flock -w 20 one true; flock -w 20 two true")?;
    host.assert_all_have_ended()
}

fn a_job_that_root_starts_is_held() -> Result<()> {
    let host = Host::new()?;
    host.limit("memory: 32MiB", "")?;
    let hoard =
        "{% set all = [] %}{% for _ in range(40) %}{% do all.append('x' * 8000000) %}{% endfor %}";
    let answer = host.apply(hoard)?;
    assert_says(&answer, "tenants.shop.limits.memory");
    assert_eq!(answer.code, 1);

    host.limit("time: 3s, jobs: 1", "")?;
    host.states(
        "done: test.nop\nslow: {cmd.run: [name: touch $ROOT/own/begun; sleep 90, shell: /bin/sh]}",
    )?;
    let (first, second) = std::thread::scope(|scope| {
        let first = scope.spawn(|| host.run("call --out=json --tenant shop state.apply main"));
        let second = host
            .wait_for("own/begun")
            .and_then(|()| host.run("call --out=json --tenant shop test.ping"));
        (first.join().expect("it does not panic"), second)
    });
    let (first, second) = (first?, second?);
    assert_says(&first, "tenants.shop.limits.time");
    assert_eq!(first.state("done")?["result"], true);
    assert_says(&second, "tenants.shop.limits.jobs is 1");
    second.ok()?;

    host.states("{% for _ in range(1000) %}{% do salt['test.sleep'](1) %}{% endfor %}")?;
    assert_says(
        &host.run("plan --tenant shop main")?,
        "tenants.shop.limits.time",
    );

    // The keeper of a plan's program has no warden left to ask.
    host.limit("", "")?;
    host.states("a: {test.nop: [unless: '(setsid sleep 90.5 >/dev/null 2>&1 &); sleep 90', shell: /bin/sh]}")?;
    let mut plan = host
        .command("plan --tenant shop main")
        .stdout(Stdio::null())
        .spawn()?;
    let until = |not| {
        format!(
            "timeout 30 sh -c 'until {not} pgrep -u nobody -xf \"sleep 90.5\"; do sleep 0.1; done'"
        )
    };
    let begun = host.sh(&until(""));
    plan.kill().and_then(|()| plan.wait())?;
    begun.and_then(|_| host.sh(&until("!"))).map(drop)
}

fn what_is_kept_for_a_tenant_is_bounded() -> Result<()> {
    let host = Host::new()?;
    let call = |line: &str| host.run(&format!("call --out=json --tenant shop {line}"));
    let holds_at_most = |part: &str| {
        host.sh(&format!(
            "cd ../run/var/cache/salt/minion/saltern/tenants/shop; test $(cat /dev/null $(find {part} -type f) | wc -c) -le 1048576"
        ))
    };
    call("file.mkdir $ROOT/own/a")?.ok()?;
    for round in 0..4 {
        host.sh(&format!(
            "head -c 400K /dev/urandom | tee own/file shop/states/source{round} >/dev/null
            find ../run -name 'source*' -exec touch -d -1min {{}} +"
        ))?;
        call(&format!("cp.cache_file salt://source{round}"))?.ok()?;
        host.apply("$ROOT/own/file: {file.managed: [contents: small]}")?
            .ok()?;
    }
    holds_at_most("files")?;
    holds_at_most("journal/*.data")?;
    host.run("undo last --tenant shop")?;
    host.sh("cmp own/file shop/states/source3")?;

    let back_up = || {
        host.sh("head -c 400K /dev/urandom >own/file; find ../run -name 'source*' -exec touch -d -1min {} +")?;
        host.apply("$ROOT/own/file: {file.managed: [contents: small, backup: minion]}")
    };
    back_up()?.ok()?;
    back_up()?.ok()?;
    assert_says(
        &back_up()?,
        "file.delete_backup, or raise tenants.shop.limits.disk",
    );
    call("file.delete_backup $ROOT/own/file 0")?.ok()?;
    back_up()?.ok()?;
    holds_at_most("file_backup").map(drop)
}

fn services_and_packages_are_not_held() -> Result<()> {
    let host = Host::on(Minion::in_debian(&[])?, String::new(), false)?;
    let debs = include_str!("../../parity/pkg-apt/debs.sh");
    host.minion.file("debs.sh", debs)?;
    let grant = "functions: [pkg.*, service.*], packages: [slow], services: [shopd]";
    host.limit("time: 10s, memory: 32MiB", grant)?;
    host.states(
        "{% do salt['test.sleep'](1) %}{% do salt['service.start']('shopd') %}slow: pkg.installed",
    )?;
    host.sh(r#"rm /usr/bin/systemctl
        echo 'nice; grep -e "data size" -e "file size" -e processes /proc/self/limits; cat /proc/self/cgroup' >/lot
        sh /lot >usual
        printf '%s\n' '#!/bin/sh' 'test $1 = start || exit 3' 'sh /lot >$ROOT/service' \
            'flock $ROOT/daemon sleep 90 >/dev/null 2>&1 &' | install /dev/stdin /etc/init.d/shopd
        . "$STATES/debs.sh"
        POSTINST='sh /lot >$ROOT/package; timeout 90 sh -c "until test -e $ROOT/late; do sleep 0.1; done"' deb slow 1
        publish
        saltern=/opt/saltern/bin/saltern
        $saltern serve -c ../conf --socket /run/serve.sock >/dev/null 2>&1 & trap 'kill $!' EXIT
        until test -S /run/serve.sock; do kill -0 $!; sleep 0.1; done
        $saltern call --socket /run/serve.sock --tenant shop state.apply main 2>&1 | grep limits.time
        touch late
        timeout 60 sh -c 'until dpkg -s slow | grep -qx "Status: install ok installed"; do sleep 0.1; done'
        diff usual service
        diff usual package
        ! flock -n daemon true"#)
        .map(drop)
}
