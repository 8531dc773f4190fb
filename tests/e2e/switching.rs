//! What a tree that was written for Salt meets once the minion is Saltern.

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Debian, Minion, Program, Result, checkout, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_tree_that_manages_salt_minion_leaves_saltern_running: [Debian],
        an_absolute_import_works_inside_the_roots,
        the_check_sees_what_would_run_later,
        the_check_puts_the_daemons_duties_to_the_policy,
        new_keys_need_write_on_the_old,
        a_listed_job_is_the_one_that_runs,
        a_slip_that_salt_passes_over_is_named_with_its_line,
    ]
}

fn a_tree_that_manages_salt_minion_leaves_saltern_running() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    std::fs::copy(
        checkout("packaging/saltern-minion.service"),
        minion.path("unit"),
    )?;
    minion.config("master_type: disable\nschedule: {job: {function: state.apply, seconds: 3600, run_on_start: true}}")?;
    minion.file("top.sls", "base: {'*': [main]}")?;
    minion.file(
        "main.sls",
        "{% set daemon = 'systemctl show -P MainPID saltern-minion' %}
conf: {file.managed: [name: {{ pillar.root }}/conf, contents: new]}
salt-minion: {service.running: [enable: true, watch: [conf]]}
outlive:
  cmd.run:
    - name: while {{ daemon }} | grep -qx {{ salt['cmd.run'](daemon) }}; do sleep 0.1; done; touch finished
    - cwd: {{ pillar.root }}
    - onchanges: [conf]",
    )?;
    minion.sh(&format!(
        r#"ln -s {} /usr/bin/saltern; ln -s "$PWD/../conf" /etc/salt
        cp ../unit /usr/lib/systemd/system/saltern-minion.service
        printf '[Service]\nExecStart=/bin/sleep 300\n[Install]\nWantedBy=multi-user.target\n' >/usr/lib/systemd/system/salt-minion.service
        systemctl enable -q --now salt-minion"#,
        Debian::SALTERN
    ))?;
    let salt_runs = || {
        Ok::<_, anyhow::Error>(minion.sh("systemctl is-active salt-minion || true")? == "active\n")
    };
    // Until the switch, the name is Salt's.
    minion
        .call(&["service.restart", "salt-minion", "no_block=False"])?
        .ok()?;
    ensure!(salt_runs()?);

    // The job that restarts the daemon goes on to its last state.
    minion.sh("systemctl disable -q salt-minion
        systemctl enable -q --now saltern-minion
        timeout 60 sh -c 'until test -e finished; do sleep 0.1; done'
        timeout 60 sh -c 'until systemctl is-active -q saltern-minion; do sleep 0.1; done'")?;
    ensure!(!salt_runs()?);
    minion.sh("! systemctl is-enabled -q salt-minion")?;
    minion.call(&["state.apply", "queue=True"])?.unchanged()?;

    let stopped = minion.call(&["state.single", "service.dead", "salt-minion", "queue=True"])?;
    ensure!(
        stopped.code != 0 && stopped.stdout.contains("name saltern-minion"),
        "{stopped}"
    );

    minion.sh("systemctl disable -q --now saltern-minion")?;
    minion
        .call(&["state.single", "service.running", "salt-minion"])?
        .ok()?;
    ensure!(salt_runs()?, "the way back is shut");
    Ok(())
}

fn an_absolute_import_works_inside_the_roots() -> Result<()> {
    let minion = Minion::new()?;
    let import = |folder: &str| {
        let path = minion.path(folder).join("map.yaml");
        write(&path, format!("from: {folder}"))?;
        anyhow::Ok(format!(
            "\n{{% import_yaml '{}' as map %}}\n",
            path.display()
        ))
    };
    minion.pillar(&(import("pillar")? + "motto: {{ map.from }}"))?;
    let state = "a: {test.nop: [name: '{{ map.from }} {{ pillar.motto }}']}";
    let answer = minion.apply(&(import("states")? + state))?;
    assert_eq!(answer.state("a")?["name"], "states pillar");
    ensure!(answer.stderr.contains("main.sls:2: "), "{answer}");

    for outside in ["root", "pillar", "states/../root"] {
        let answer = minion.apply(&(import(outside)? + state))?;
        ensure!(
            answer.code != 0 && answer.states().next().is_none(),
            "{answer}"
        );
    }
    Ok(())
}

fn a_slip_that_salt_passes_over_is_named_with_its_line() -> Result<()> {
    let minion = Minion::new()?;
    let misspelt = "app: test.nop\ntwo: {test.nop: [watch_in: [tset: app]]}\n";
    let answer = minion.apply(&format!(
        "{misspelt}one: {{test.nop: [watch_in: [test: app]]}}\nstray: {{test.nop: [], require: [test: app]}}"
    ))?;
    answer.unchanged()?;
    for (id, start) in [
        ("two", "main.sls:2: 'watch_in'"),
        ("stray", "main.sls:4: 'require'"),
    ] {
        let warning = answer.state(id)?["warnings"][0].as_str();
        ensure!(
            warning.is_some_and(|text| text.starts_with(start)),
            "{answer}"
        );
    }
    // With no right one beside it, Salt stops too.
    ensure!(
        minion
            .apply(misspelt)?
            .stdout
            .contains("Cannot extend ID 'app'")
    );
    Ok(())
}

/// Checks `main`, which must give one finding that has `expected`, or none if that is empty.
fn check_finds(minion: &Minion, expected: &str) -> Result<()> {
    let mut command = minion.program(Program::Saltern.path());
    let answer = Answer::of(
        command
            .args(["check", "main", "-c"])
            .arg(minion.path("conf")),
    )?;
    let count = if expected.is_empty() {
        "nothing stands"
    } else {
        "1 thing stands"
    };
    let says = |text| answer.stdout.contains(text);
    ensure!(
        says(count) && says(expected),
        "expected {expected:?} in: {answer}"
    );
    Ok(())
}

fn the_check_sees_what_would_run_later() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("nightly.sls", "x: orchard.grown")?;
    minion.file(
        "given.sls",
        "{{ pillar.id }}: {module.run: [state.apply: [mods: main]]}",
    )?;
    minion.file("empty.sls", "")?;
    let (grown, unit) = ("no function orchard.grown", "starts the unit");
    let restart = "systemctl restart salt-minion";
    let job = |keys: &str| format!("schedule: {{job: {{hours: 1, {keys}}}}}");
    minion.file("main.sls", "a: test.nop")?;
    for (pillar, expected) in [
        (job("function: state.apply, args: [nightly]"), grown),
        (
            job("function: state.sls, kwargs: {mods: 'main,nightly'}"),
            grown,
        ),
        (
            job("function: state.sls, args: [given], kwargs: {pillar: {id: b}}"),
            "",
        ),
        (job("function: state.sls, args: [empty]"), ""),
        (job(&format!("function: cmd.run, args: [{restart}]")), unit),
        (
            "beacons: {status: [orchard: [all]]}".into(),
            "status.orchard",
        ),
    ] {
        minion.pillar(&pillar)?;
        check_finds(&minion, expected)?;
    }
    minion.pillar("")?;
    let present = |keys: &str| format!("schedule.present: [{keys}]");
    for (state, expected) in [
        ("module.run: [state.apply: [mods: nightly]]".into(), grown),
        ("module.run: [name: state.sls, mods: nightly]".into(), grown),
        (
            present("function: state.apply, job_args: [nightly], hours: 1"),
            grown,
        ),
        (
            present("function: test.ping, hours: 1, returner: redis"),
            "no returner redis",
        ),
        (present("function: test.ping, when: noonish"), "noonish"),
        ("beacon.present: [name: wtmp]".into(), "wtmp"),
        (format!("module.run: [cmd.run: [cmd: {restart}]]"), unit),
        (format!("cron.present: [name: {restart}, hour: 3]"), unit),
    ] {
        minion.file("main.sls", format!("a: {{{state}}}"))?;
        check_finds(&minion, expected)?;
    }
    minion.file("main.sls", "a: test.nop")?;
    minion.config("startup_states: sls\nsls_list: [nightly]")?;
    check_finds(&minion, grown)
}

fn the_check_puts_the_daemons_duties_to_the_policy() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "a: test.nop")?;
    minion.pillar(
        "schedule: {job: {function: cmd.run, hours: 1}}\nbeacons: {memusage: [percent: 90%]}",
    )?;
    for (policy, expected) in [
        ("functions: [state.*, test.*, cmd.run, memusage.beacon]", ""),
        (
            "functions: [state.*, test.*, memusage.beacon]",
            "may not call cmd.run",
        ),
        (
            "functions: [state.*, test.*, cmd.run]",
            "may not call memusage.beacon",
        ),
        ("read: [/srv/**]", "may not read /proc/meminfo"),
    ] {
        minion.policy(policy)?;
        check_finds(&minion, expected)?;
    }
    Ok(())
}

fn new_keys_need_write_on_the_old() -> Result<()> {
    let minion = Minion::new()?;
    let key = minion.path("run/etc/salt/pki/minion/minion_master.pub");
    write(&key, "trusted")?;
    minion.policy("write: [/srv/**]")?;
    let refused = minion.call(&["saltutil.regen_keys"])?;
    ensure!(
        refused.to_string().contains("Denied by policy") && key.exists(),
        "{refused}"
    );
    minion.policy(&format!(
        "write: [{}/**]",
        minion.path("run/etc/salt/pki").display()
    ))?;
    minion.call(&["saltutil.regen_keys"])?.ok()?;
    ensure!(!key.exists());
    Ok(())
}

/// `schedule.copy` and `move` send what is listed, and a `state.apply` that lost its arguments is a highstate.
fn a_listed_job_is_the_one_that_runs() -> Result<()> {
    let minion = Minion::new()?;
    minion.pillar(
        "schedule: {job: {fun: state.apply, job_args: [web], job_kwargs: {test: true}, hours: 1}}",
    )?;
    minion
        .call(&[
            "schedule.add",
            "dry",
            "function=test.ping",
            "hours=1",
            "dry_run=True",
        ])?
        .ok()?;
    let listed = minion.call(&["schedule.list", "return_yaml=False"])?;
    let expected = serde_json::json!({
        "name": "job", "enabled": true, "hours": 1,
        "function": "state.apply", "args": ["web"], "kwargs": {"test": true},
    });
    ensure!(
        listed.ok()?["job"] == expected && listed.ok()?["dry"]["dry_run"] == true,
        "{listed}"
    );
    Ok(())
}
