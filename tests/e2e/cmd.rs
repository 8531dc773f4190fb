//! Commands: what the host promises of the programs that it starts.

use libtest_mimic::Trial;

use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_timeout_kills_all_that_the_command_started: [],
        a_background_command_outlives_the_job: [],
        output_is_whole_and_input_never_blocks: [],
        a_dry_run_starts_only_conditions_and_dry_commands: [],
        the_policy_bounds_commands_and_their_variables: [],
        an_argument_is_honoured_or_nothing_runs: [],
        a_tenants_command_runs_as_its_user_within_its_paths: [Root],
        another_user_gets_its_login_environment_and_group: [Debian],
    ]
}

fn a_timeout_kills_all_that_the_command_started() -> Result<()> {
    let minion = Minion::new()?;
    let answer = minion.apply("slow: {cmd.run: [name: 'sleep 60 & echo $! >pid; wait', cwd: {{ pillar.root }}, timeout: 1]}")?;
    assert_eq!(answer.state("slow")?["result"], false);
    minion.sh("timeout 10 sh -c 'while grep -qs \"(sleep) [^Z]\" /proc/$(cat pid)/stat; do sleep 0.05; done'; test -s pid").map(drop)
}

fn a_background_command_outlives_the_job() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("mkfifo go done")?;
    minion.apply("later: {cmd.run: [name: 'echo noise; read x <go; echo $x >done', cwd: {{ pillar.root }}, bg: true]}")?.ok()?;
    assert_eq!(
        minion.sh("timeout 10 sh -c 'echo alive >go; cat done'")?,
        "alive\n"
    );
    Ok(())
}

fn output_is_whole_and_input_never_blocks() -> Result<()> {
    let minion = Minion::new()?;
    let answer = minion.apply(
        "{% set text = salt['cmd.shell']('yes | head -c 20000000', stdin='x' * 1000000, rstrip=False) %}
'{{ text | length }}': test.nop",
    )?;
    answer.state(&20_000_000.to_string()).map(drop)
}

fn a_dry_run_starts_only_conditions_and_dry_commands() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("script", "touch script")?;
    minion.file(
        "main.sls",
        "{% do salt['cmd.run']('touch jinja', cwd=pillar.root) %}
real: {cmd.run: [name: touch real, onlyif: touch {{ pillar.root }}/onlyif, cwd: {{ pillar.root }}]}
stateful: {cmd.run: [name: touch stateful, stateful: [test_name: touch dry], cwd: {{ pillar.root }}]}
salt://script: {cmd.script: [cwd: {{ pillar.root }}]}",
    )?;
    minion.call(&["state.apply", "main", "test=True"])?.ok()?;
    assert_eq!(minion.sh("ls -A")?, "dry\njinja\nonlyif\n");
    Ok(())
}

fn the_policy_bounds_commands_and_their_variables() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("commands: ['touch *']")?;
    let answer = minion.apply(
        "{% for id, more in [('touch allowed', 'env: {TZ: UTC}'), ('touch a; touch b', ''), ('mkdir c', ''),
            ('touch d', 'env: {LD_PRELOAD: x}'), ('touch e', 'prepend_path: /tmp'), ('touch f', 'shell: /usr/bin/touch')] %}
'{{ id }}': {cmd.run: [cwd: {{ pillar.root }}, {{ more }}]}
{% endfor %}",
    )?;
    let denied = answer.states().filter(|state| {
        state["comment"]
            .as_str()
            .is_some_and(|text| text.starts_with("Denied by policy"))
    });
    assert_eq!(denied.count(), 5, "{answer}");
    assert_eq!(minion.sh("ls")?, "allowed\n");
    Ok(())
}

fn another_user_gets_its_login_environment_and_group() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh("useradd -m -G mail alice; echo 'echo noise; export A=profile B=profile' >>/home/alice/.profile")?;
    let answer = minion.apply("who: {cmd.run: [name: 'echo $A $B $LOGNAME $(id -Gn) >/dev/stdout', runas: alice, group: news, env: {B: state}]}")?;
    assert_eq!(
        answer.state("who")?["changes"]["stdout"],
        "profile state alice news mail alice"
    );
    Ok(())
}

fn a_tenants_command_runs_as_its_user_within_its_paths() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("mkdir -m 777 own shown other; echo visible >shown/a; echo hidden >other/a")?;
    let root = minion.root();
    let root = root.display();
    minion.policy(&format!(
        "tenants:
  shop: {{user: nobody, functions: [cmd.*], commands: ['*'], read: ['{root}/shown/**'], write: ['{root}/own/**']}}
  userless: {{functions: [cmd.*], commands: ['*']}}"
    ))?;
    let run = |tenant: &str, line: &str, more: &str| {
        let mut command = minion.command(crate::support::Program::Saltern);
        command.env("HOST_SECRET", "1").args([
            "--out=json",
            "--tenant",
            tenant,
            "cmd.shell",
            line,
            &format!("cwd={root}"),
            more,
        ]);
        crate::support::Answer::of(&mut command)
    };
    let line = "id -un; grep NoNewPrivs /proc/self/status; echo \"[$HOST_SECRET]\"; cat shown/a other/a; touch own/b shown/b other/b $TMPDIR/b";
    let answer = run(
        "shop",
        &format!("({line}) 2>/dev/null; true"),
        "rstrip=True",
    )?;
    assert_eq!(answer.ok()?, "nobody\nNoNewPrivs:\t1\n[]\nvisible");
    assert_eq!(minion.sh("stat -c '%n %U' */b")?, "own/b nobody\n");
    for (tenant, more) in [
        ("shop", "runas=root"),
        ("shop", "group=root"),
        ("userless", "rstrip=True"),
    ] {
        let answer = run(tenant, "touch own/c", more)?;
        assert!(answer.to_string().contains("Denied by policy"), "{answer}");
    }
    minion.sh("test ! -e own/c").map(drop)
}

fn an_argument_is_honoured_or_nothing_runs() -> Result<()> {
    let minion = Minion::new()?;
    let answer = minion.apply(
        "line: {cmd.run: [name: touch ran, cwd: {{ pillar.root }}, template: jinja, pillar: {a: 1}]}
wheel: {pip.installed: [bin_env: /bin/false, no_install: true]}",
    )?;
    for id in ["line", "wheel"] {
        let comment = answer.state(id)?["comment"].to_string();
        assert!(comment.contains("not supported"), "{answer}");
    }
    minion.sh("test ! -e ran")?;
    let echoed = minion.call(&[
        "pip.uninstall",
        "x",
        "bin_env=/bin/echo",
        "timeout=3",
        "proxy=http://127.0.0.1:9",
    ])?;
    let words = echoed.ok()?["stdout"].to_string();
    assert!(
        words.contains("--proxy=http://127.0.0.1:9 --timeout=3"),
        "{words}"
    );
    Ok(())
}
