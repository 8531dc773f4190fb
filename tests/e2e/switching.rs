//! What a tree that was written for Salt meets once the minion is Saltern.

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Debian, Minion, Result, checkout, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_tree_that_manages_salt_minion_leaves_saltern_running: [Debian],
        an_absolute_import_works_inside_the_roots,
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
