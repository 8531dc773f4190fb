//! `saltern_drift`, through the real daemon.

mod daemon;

use std::fs;

use libtest_mimic::Trial;
use rustix::process::Signal;
use serde_json::Value;

use self::daemon::{Daemon, Running, prepare};
use crate::fleet::scenario;
use crate::support::{Answer, Minion, Program, Result, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        each_kind_of_change_is_repaired,
        only_owners_and_their_reactions_run,
        a_repair_has_the_last_highstates_meaning,
        report_changes_nothing,
        only_a_real_highstate_with_the_option_is_kept,
        a_plan_is_no_highstate: [Root],
        other_runs_are_waited_for_and_not_fought,
        a_killed_atomic_run_is_rolled_back_first,
        what_a_stopped_highstate_did_not_reach_does_not_run,
        a_runs_own_commands_are_no_drift,
        undo_and_disable_are_not_fought,
        a_file_that_keeps_changing_is_left_alone,
        all_is_checked_after_downtime_or_dropped_events,
        all_is_checked_without_watches: [Root, Tool("unshare")],
        a_package_manager_is_waited_for: [Debian],
        the_master_gets_the_event: [Tool("python3"), Salt],
    ]
}

const SECRET: &str = "plum-Orchard-4471";

const FILES: &str = "
a: {file.managed: [name: {{ root }}/a, contents: right]}
b: {file.managed: [name: {{ root }}/b, contents: right]}
c: {file.managed: [name: {{ root }}/c, contents: right]}
";

/// A minion that has applied `sls` as its highstate.
fn applied(mode: &str, sls: &str) -> Result<Minion> {
    let minion = Minion::new()?;
    prepare(&minion, mode, sls)?;
    minion.call(&["state.apply"])?.ok()?;
    Ok(minion)
}

/// The results in an event, in running order.
fn states(event: &Value) -> impl Iterator<Item = &Value> {
    event["states"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values())
}

fn saltern(minion: &Minion, arguments: &[&str]) -> Result<String> {
    let mut command = minion.bare(Program::Saltern);
    run(command.args(arguments).arg("-c").arg(minion.path("conf")))
}

fn each_kind_of_change_is_repaired() -> Result<()> {
    let minion = Minion::new()?;
    let sls = "
{% for name in 'edited renamed chmod chown removed aliased through deep/er/file moved/file'.split() %}
{{ root }}/{{ name }}:
  file.managed: [contents: right, mode: '0640', user: {{ grains.uid }}, makedirs: true]
{% endfor %}
{{ root }}/absent: file.absent
{{ root }}/nowhere/absent: file.absent
{{ root }}/link: {file.symlink: [target: edited]}
{{ root }}/tree: {file.recurse: [source: salt://tree, clean: true]}
{{ root }}/clean/kept: {file.managed: [makedirs: true]}
{{ root }}/clean: {file.directory: [mode: '0750', clean: true, require: [file: {{ root }}/clean/kept]]}
{{ root }}/lines: {file.replace: [pattern: '^port .*', repl: port 22]}
";
    prepare(&minion, "repair", sls)?;
    minion.file("tree/sub/leaf", "right\n")?;
    minion.sh("echo port 1 >lines; touch target other; ln -s target through")?;
    let daemon = Daemon::start(&minion)?;
    // The second changes nothing, and is the one that counts.
    minion.call(&["state.apply"])?.ok()?;
    minion.call(&["state.apply"])?.unchanged()?;
    let mut changes = vec![
        ("echo wrong >>edited", "! grep wrong edited"),
        ("echo wrong >new; mv new renamed", "grep right renamed"),
        ("echo wrong >renamed", "grep right renamed"),
        ("chmod 666 chmod", "test $(stat -c %a chmod) = 640"),
        ("rm removed", "grep right removed"),
        ("ln aliased alias; echo wrong >alias", "grep right aliased"),
        ("echo wrong >target", "grep right target"),
        ("ln -sfn other through", "grep right other"),
        ("echo wrong >other", "grep right other"),
        ("rm -r deep", "grep right deep/er/file"),
        ("echo wrong >deep/er/file", "grep right deep/er/file"),
        ("mv moved away", "grep right moved/file"),
        ("touch absent", "! test -e absent"),
        ("mkdir -p nowhere/absent", "! test -e nowhere/absent"),
        ("ln -sfn chmod link", "test $(readlink link) = edited"),
        ("echo wrong >tree/sub/leaf", "grep right tree/sub/leaf"),
        ("touch tree/sub/stray", "! test -e tree/sub/stray"),
        ("mv tree gone", "grep right tree/sub/leaf"),
        ("touch tree/stray", "! test -e tree/stray"),
        ("touch clean/stray", "test $(ls clean) = kept"),
        ("chmod 777 clean", "test $(stat -c %a clean) = 750"),
        (
            "printf 'mine\\nport 2\\n' >lines",
            "grep 'port 22' lines; grep mine lines",
        ),
    ];
    if rustix::process::geteuid().is_root() {
        changes.push(("chown 1 chown", "test $(stat -c %u chown) = 0"));
    }
    for (change, is_repaired) in changes {
        minion.sh(change)?;
        daemon.until_sh(is_repaired)?;
    }
    daemon.catch_up()?;
    assert_eq!(daemon.kinds("edited"), ["repaired"]);
    minion.call(&["state.apply", "test=True"])?.unchanged()
}

fn only_owners_and_their_reactions_run() -> Result<()> {
    let sls = "
{% macro logs(id, function, requisite) %}
{{ id }}: {cmd.{{ function }}: [name: echo {{ id }} >>{{ root }}/log, {{ requisite }}]}
{% endmacro %}
{{ logs('required', 'run', 'require_in: [file: conf]') }}
{{ logs('before', 'run', 'prereq: [file: conf]') }}
conf: {file.managed: [name: {{ root }}/conf, contents: right]}
{{ logs('listens', 'wait', 'listen: [file: conf]') }}
{{ logs('watches', 'wait', 'watch: [file: conf], require: [cmd: required]') }}
{{ logs('changes', 'run', 'onchanges: [cmd: watches]') }}
{{ logs('requires', 'run', 'require: [file: conf]') }}
{{ logs('elsewhere', 'run', 'watch: [file: shared]') }}
broken: test.fail_without_changes
{{ logs('held', 'run', 'onchanges: [file: lone], require: [test: broken]') }}
{{ logs('rescue', 'run', 'onfail: [test: broken]') }}
lone: {file.managed: [name: {{ root }}/lone, contents: right]}
# These two undo each other's work in every run.
shared: {file.managed: [name: {{ root }}/shared, contents: first]}
appended: {file.append: [name: {{ root }}/shared, text: second]}
";
    let minion = Minion::new()?;
    prepare(&minion, "repair", sls)?;
    let daemon = Daemon::start(&minion)?;
    assert_eq!(minion.call(&["state.apply"])?.code, 2);
    minion.sh(": >log; echo wrong >conf")?;
    let event = daemon.event("repaired", "conf")?;
    assert_eq!(minion.sh("cat log")?, "before\nwatches\nchanges\nlistens\n");
    let ids = Vec::from_iter(states(&event).map(|state| &state["__id__"]));
    assert_eq!(
        ids,
        ["before", "conf", "watches", "changes", "listener_listens"]
    );

    minion.sh(": >log; echo wrong >lone; echo wrong >shared")?;
    let event = daemon.event("failed", "lone")?;
    assert!(
        event.to_string().contains("requisite failed: main.broken"),
        "{event}"
    );
    daemon.until_sh("grep second shared")?;
    daemon.catch_up()?;
    assert_eq!(
        minion.sh("cat lone shared log")?,
        "right\nfirst\nsecond\nelsewhere\n"
    );
    assert_eq!(daemon.events("shared").len(), 1);
    Ok(())
}

fn a_repair_has_the_last_highstates_meaning() -> Result<()> {
    let sls = "
item: {file.accumulated: [filename: {{ root }}/conf, text: gathered, require_in: [file: conf]]}
conf: {file.managed: [name: {{ root }}/conf, source: salt://conf.j2, template: jinja, reload_pillar: true]}
later: {file.managed: [name: {{ root }}/later, contents_pillar: colour, onchanges: [file: conf]]}
seed: {file.managed: [name: {{ root }}/seed, source: salt://seed, replace: false]}
";
    let template =
        "{% from 'part.j2' import part %}{{ part }} {{ pillar.colour }} {{ pillar.given }}
{{ accumulator.item | join }} {{ pillar.db_password }}
";
    let minion = Minion::new()?;
    prepare(&minion, "repair", sls)?;
    minion.pillar(&format!("colour: old\ndb_password: {SECRET}"))?;
    minion.file("conf.j2", template)?;
    minion.file("part.j2", "{% set part = 'old' %}")?;
    minion.file("seed", "old\n")?;
    minion.sh("echo grown >seed")?;
    minion
        .call(&["state.apply", "pillar={given: once}"])?
        .ok()?;
    let right = format!("old old once\ngathered {SECRET}\nold\n");
    assert_eq!(minion.sh("cat conf later")?, right);

    minion.pillar("colour: new")?;
    for name in ["conf.j2", "part.j2", "seed", "main.sls"] {
        minion.file(name, "{{ half rolled out")?;
    }
    let daemon = Daemon::start(&minion)?;
    minion.sh("echo more >>seed; sed -i s/gathered/wrong/ conf")?;
    let event = daemon.event("repaired", "conf")?;
    assert_eq!(minion.sh("cat conf later seed")?, right + "grown\nmore\n");
    let diff = states(&event).map(|state| &state["changes"]["diff"]).next();
    let diff = diff.and_then(Value::as_str).unwrap_or_default();
    assert!(diff.contains("+gathered <secret>\n"), "{event}");
    minion.sh("rm seed")?;
    daemon.until_sh("grep old seed")?;

    let journal = saltern(
        &minion,
        &["journal", event["jid"].as_str().unwrap_or_default()],
    )?;
    for part in ["drift.repair", "by: drift", "write", "Drift was repaired"] {
        assert!(journal.contains(part), "{journal}");
    }
    minion.sh(&format!("! grep {SECRET} ../*.log"))?;
    let open = minion.sh("find ../run/var/cache/salt/minion/saltern/drift -perm /077")?;
    assert_eq!(open, "");
    Ok(())
}

fn report_changes_nothing() -> Result<()> {
    let reaction = "told: {cmd.run: [name: echo >>{{ root }}/log, onchanges: [file: a]]}";
    let minion = applied("report", &format!("{FILES}{reaction}"))?;
    let daemon = Daemon::start(&minion)?;
    minion.sh("rm log; touch b; echo wrong >new; mv new a")?;
    let event = daemon.event("found", "a")?;
    let [file, command] = &Vec::from_iter(states(&event))[..] else {
        panic!("{event}");
    };
    let diff = file["changes"]["diff"].as_str().unwrap_or_default();
    assert!(diff.ends_with("-wrong\n+right\n"), "{event}");
    assert!(file["result"].is_null() && command["result"].is_null());
    daemon.catch_up()?;
    assert_eq!((daemon.events("a").len(), daemon.events("b").len()), (1, 0));
    assert_eq!(minion.sh("! test -e log && cat a")?, "wrong\n");
    let journal = saltern(
        &minion,
        &["journal", event["jid"].as_str().unwrap_or_default()],
    )?;
    assert!(
        journal.contains("drift.report") && !journal.contains("write"),
        "{journal}"
    );
    Ok(())
}

fn only_a_real_highstate_with_the_option_is_kept() -> Result<()> {
    let minion = Minion::new()?;
    let folder = minion.path("run/var/cache/salt/minion/saltern/drift");
    prepare(&minion, "mend", FILES)?;
    let refused = Answer::of(
        minion
            .bare(Program::Saltern)
            .args(["minion", "-c", "../conf"]),
    )?;
    let complaint = "saltern_drift must be report, repair or false, not 'mend'";
    assert!(
        refused.code != 0 && refused.stderr.contains(complaint),
        "{refused}"
    );

    prepare(&minion, "repair", FILES)?;
    for argument in ["test=True", "mock=True", "main"] {
        minion.call(&["state.apply", argument])?.ok()?;
        assert!(!folder.join("baseline").exists(), "{argument}");
    }
    minion.call(&["state.apply"])?.ok()?;
    // One that does not compile leaves the last in force.
    minion.file("main.sls", "{{")?;
    assert_eq!(minion.call(&["state.apply"])?.code, 1);
    let daemon = Daemon::start(&minion)?;
    minion.sh("echo wrong >a")?;
    daemon.event("repaired", "a")?;
    write(&folder.join("baseline"), r#"{"format": 2}"#)?;
    minion.sh("echo wrong >b")?;
    let event = daemon.event("failed", "b")?;
    assert!(event.to_string().contains("Run a highstate"), "{event}");
    drop(daemon);

    prepare(&minion, "false", FILES)?;
    minion.call(&["state.apply"])?.ok()?;
    assert!(!folder.exists());
    Ok(())
}

fn a_plan_is_no_highstate() -> Result<()> {
    let minion = applied("repair", FILES)?;
    let daemon = Daemon::start(&minion)?;
    prepare(&minion, "repair", &FILES.replace("right", "planned"))?;
    let planned = minion.call(&["state.plan"])?;
    let changes = &planned.state("a")?["changes"];
    assert!(changes.to_string().contains("+planned"), "{planned}");
    minion.sh("echo wrong >a")?;
    daemon.event("repaired", "a")?;
    assert_eq!(minion.sh("cat a b")?, "right\nright\n");
    Ok(())
}

fn other_runs_are_waited_for_and_not_fought() -> Result<()> {
    let minion = applied("repair", FILES)?;
    let daemon = Daemon::start(&minion)?;
    let held = "
{% set root = pillar.root %}
new: {file.managed: [name: {{ root }}/{{ pillar.file }}, contents: deployed]}
hold: {cmd.run: [name: 'touch held; while test -e held; do sleep 0.05; done', cwd: {{ root }}]}
";
    minion.file("held.sls", held)?;
    let start = |arguments: [&str; 2]| -> Result<Running> {
        let mut command = minion.command(Program::Saltern);
        command.args(["state.apply", "held"]).args(arguments);
        let running = Running::start(&minion, &mut command, "run.log")?;
        daemon.until_sh("test -e held").map(|()| running)
    };
    let mut running = start(["pillar={file: a}", "concurrent=True"])?;
    minion.sh("echo wrong >b")?;
    daemon.says("waits for a state run")?;
    assert_eq!(minion.sh("cat b; rm held")?, "wrong\n");
    assert!(running.0.wait()?.success());
    daemon.event("repaired", "b")?;
    daemon.event("released", "a")?;

    // Nor is one that was killed.
    drop(start(["pillar={file: c}", "queue=True"])?);
    daemon.event("released", "c")?;
    assert_eq!(minion.sh("rm held; cat a c")?, "deployed\ndeployed\n");

    // A tenant's change is drift, and its highstate is not the minion's.
    let (root, tree) = (minion.root(), minion.path("shop"));
    let (root, trees) = (root.display(), tree.display());
    let tenant = format!("file_roots: [{trees}], functions: [file.*, state.*], write: [{root}/b]");
    minion.policy(&format!("tenants: {{shop: {{{tenant}}}}}"))?;
    write(&tree.join("top.sls"), "base: {'*': [own]}")?;
    write(
        &tree.join("own.sls"),
        format!("{root}/b: {{file.managed: [contents: shop]}}"),
    )?;
    let mut as_tenant = minion.bare(Program::Saltern);
    run(as_tenant.args(["call", "-c", "../conf", "--tenant", "shop", "state.apply"]))?;
    daemon.until_sh("grep right b")?;

    // The next highstate takes all back under its care.
    minion.call(&["state.apply"])?.ok()?;
    minion.sh("echo wrong >a")?;
    daemon.event("repaired", "a").map(drop)
}

fn a_killed_atomic_run_is_rolled_back_first() -> Result<()> {
    let restart =
        "restart: {cmd.run: [name: cat a b extra >loaded, cwd: {{ root }}, onchanges: [file: a]]}";
    let minion = Minion::new()?;
    prepare(&minion, "repair", &format!("{FILES}{restart}"))?;
    minion.sh("echo old >extra")?;
    minion.call(&["state.apply"])?.ok()?;
    let daemon = Daemon::start(&minion)?;
    daemon.catch_up()?;
    let held = "
{% set root = pillar.root %}
extra: {file.managed: [name: {{ root }}/extra, contents: half]}
b: {file.managed: [name: {{ root }}/b, contents: half]}
hold: {cmd.run: [name: 'touch held; while test -e held; do sleep 0.05; done', cwd: {{ root }}]}
";
    minion.file("held.sls", held)?;
    let mut command = minion.command(Program::Saltern);
    command.args(["state.apply", "held", "atomic=True"]);
    let running = Running::start(&minion, &mut command, "run.log")?;
    daemon.until_sh("test -e held")?;
    minion.sh("rm loaded; echo wrong >a")?;
    drop(running);
    daemon.event("repaired", "a")?;
    assert_eq!(minion.sh("rm held; cat loaded")?, "right\nright\nold\n");
    // What was put back is still looked after.
    daemon.catch_up()?;
    minion.sh("echo wrong >b")?;
    daemon.event("repaired", "b")?;
    assert_eq!(daemon.kinds("b"), ["repaired"]);
    Ok(())
}

fn what_a_stopped_highstate_did_not_reach_does_not_run() -> Result<()> {
    let sls = "
{% macro logs(id, requisite) %}
{{ id }}: {cmd.run: [name: echo {{ id }} >>{{ root }}/log, {{ requisite }}]}
{% endmacro %}
conf: {file.managed: [name: {{ root }}/conf, contents: right]}
quiet: test.succeed_without_changes
{{ logs('reached', 'onchanges: [file: conf], require: [test: quiet]') }}
broken: {test.fail_without_changes: [failhard: true, order: 20000]}
migration: {test.succeed_with_changes: [order: 20001]}
{{ logs('restart', 'onchanges: [file: conf], require: [test: migration], order: 20002') }}
{{ logs('later', 'onchanges: [file: conf], order: 20003') }}
{{ logs('listens', 'listen: [file: conf], order: 20004') }}
";
    let minion = Minion::new()?;
    prepare(&minion, "repair", sls)?;
    // A terse run shows no result for `quiet` either.
    assert_eq!(minion.call(&["state.apply", "terse=True"])?.code, 2);
    let daemon = Daemon::start(&minion)?;
    minion.sh(": >log; echo wrong >conf")?;
    daemon.event("repaired", "conf")?;
    assert_eq!(minion.sh("cat conf log")?, "right\nreached\n");
    Ok(())
}

fn a_runs_own_commands_are_no_drift() -> Result<()> {
    let sls = "
installer: {file.managed: [name: {{ root }}/installer, contents: right]}
install:
  cmd.run:
    - name: echo ran >>log; rm installer; echo edited >>a
    - cwd: {{ root }}
    - onchanges: [file: installer]
";
    let minion = applied("repair", &format!("{FILES}{sls}"))?;
    let daemon = Daemon::start(&minion)?;
    let left = || {
        daemon.catch_up()?;
        daemon.catch_up()?;
        minion.sh("! test -e installer && cat log a")
    };
    assert_eq!(left()?, "ran\nright\nedited\n");
    minion.sh("echo wrong >new; mv new installer")?;
    daemon.event("repaired", "installer")?;
    assert_eq!(left()?, "ran\nran\nright\nedited\nedited\n");
    // Anyone else's edit is drift still.
    minion.sh("echo wrong >>a")?;
    daemon.event("repaired", "a")?;
    assert_eq!(left()?, "ran\nran\nright\n");
    Ok(())
}

fn undo_and_disable_are_not_fought() -> Result<()> {
    let minion = applied("repair", FILES)?;
    let daemon = Daemon::start(&minion)?;
    minion.sh("echo mine >a")?;
    let repair = daemon.event("repaired", "a")?;
    saltern(
        &minion,
        &["undo", repair["jid"].as_str().unwrap_or_default()],
    )?;
    let event = daemon.event("released", "a")?;
    assert!(event["comment"].to_string().contains("(undo)"), "{event}");
    drop(daemon);
    let daemon = Daemon::start(&minion)?;
    daemon.catch_up()?;
    assert_eq!(minion.sh("cat a")?, "mine\n");
    // Once it is right again, it is repaired again.
    minion.sh("echo right >a")?;
    daemon.catch_up()?;
    minion.sh("echo wrong >a")?;
    daemon.event("repaired", "a")?;

    for (count, name) in (1..).zip(["main", "highstate", "file.managed"]) {
        minion.call(&["state.disable", name])?.ok()?;
        minion.sh(&format!("echo {name} >new; mv new b"))?;
        daemon.until(name, || daemon.kinds("b") == vec!["found"; count])?;
        assert_eq!(minion.sh("cat b")?.trim(), name);
        minion.call(&["state.enable", name])?.ok()?;
    }
    minion.sh("rm b")?;
    daemon.event("repaired", "b").map(drop)
}

fn a_file_that_keeps_changing_is_left_alone() -> Result<()> {
    let minion = applied("repair", FILES)?;
    let daemon = Daemon::start(&minion)?;
    for count in 1..=5 {
        minion.sh("echo wrong >new; mv new a")?;
        daemon.until("a repair", || daemon.events("a").len() >= count)?;
    }
    assert_eq!(daemon.event("backoff", "a")?["seconds"], 10);
    minion.sh("echo wrong >a; echo wrong >b")?;
    daemon.event("repaired", "b")?;
    // It is repaired once the pause is over, and the next is longer.
    daemon.says("It is left alone for 20 seconds")?;
    assert_eq!(minion.sh("cat a")?, "right\n");
    Ok(())
}

fn all_is_checked_after_downtime_or_dropped_events() -> Result<()> {
    let minion = applied("repair", FILES)?;
    minion.sh("echo wrong >a")?;
    let daemon = Daemon::start(&minion)?;
    daemon.until_sh("grep right a")?;
    daemon.catch_up()?;

    daemon.signal(Signal::STOP)?;
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")?;
    let [one, other] = ["one", "other"].map(|name| minion.root().join(name));
    write(&one, "")?;
    // Each round is four events.
    for _ in 0..queue.trim().parse::<usize>()? / 3 {
        fs::rename(&one, &other).and_then(|()| fs::rename(&other, &one))?;
    }
    minion.sh("echo wrong >b")?;
    daemon.signal(Signal::CONT)?;
    daemon.says("The kernel has dropped events")?;
    daemon.event("repaired", "b")?;
    minion.sh("echo wrong >a")?;
    daemon.until_sh("grep right a")
}

/// A user namespace has a limit of its own.
fn all_is_checked_without_watches() -> Result<()> {
    let minion = applied("repair", FILES)?;
    let mut limited = minion.program("unshare");
    let script = r#"echo 2 >/proc/sys/user/max_inotify_watches && exec "$0" "$@""#;
    limited.args(["--user", "--map-root-user", "sh", "-c", script]);
    limited.arg(Program::Saltern.path());
    let daemon = Daemon::start_as(&minion, limited)?;
    daemon.says("Raise fs.inotify.max_user_watches")?;
    minion.sh("echo wrong >a")?;
    daemon.event("repaired", "a").map(drop)
}

fn a_package_manager_is_waited_for() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    prepare(&minion, "repair", FILES)?;
    minion.call(&["state.apply"])?.ok()?;
    minion.sh(
        r#"mkdir -p slow/DEBIAN; cd slow/DEBIAN
        printf 'Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >control
        cd ../..
        printf '%s\n' '#!/bin/sh' "cd $PWD; touch held; echo packaged >a" \
            'while test -e held; do sleep 0.05; done' >slow/DEBIAN/postinst
        chmod 755 slow/DEBIAN/postinst; dpkg-deb -b slow slow.deb"#,
    )?;
    let daemon = Daemon::start(&minion)?;
    let mut dpkg = minion.program("dpkg");
    let mut dpkg = Running::start(&minion, dpkg.args(["-i", "slow.deb"]), "dpkg.log")?;
    daemon.says("waits for apt or dpkg")?;
    assert_eq!(minion.sh("cat a; rm held")?, "packaged\n");
    assert!(dpkg.0.wait()?.success());
    daemon.event("repaired", "a").map(drop)
}

fn the_master_gets_the_event() -> Result<()> {
    run(&mut scenario("drift")).map(drop)
}
