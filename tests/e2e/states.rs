//! The state engine, where a folder in `tests/parity` won't do: several roots, errors that say more
//! than Salt's, threads, signals and the run lock.

use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::ensure;
use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Answer, Minion, Program, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        pillar_compiles_as_in_salt: [Salt],
        top_files_merge_as_in_salt: [Salt],
        a_broken_pillar_stops_the_run,
        conflicting_ids_name_both_lines,
        a_cycle_is_a_path,
        missing_names_get_a_suggestion,
        sls_reaches_into_includes_unless_that_is_a_cycle,
        a_long_chain_runs,
        what_has_no_effect_is_reported,
        a_handled_failure_is_a_success,
        a_denial_is_told_from_a_failure,
        comments_hide_secrets,
        a_misspelt_setting_runs_nothing,
        a_reaction_obeys_what_stops_its_state,
        module_states_are_documented_and_can_be_disabled,
        later_states_see_a_reload_and_a_umask,
        sls_id_runs_only_what_it_needs,
        data_and_templates_run,
        parallel_states_overlap,
        an_interrupt_keeps_the_results_so_far,
        a_second_run_is_refused_or_queued,
        a_killed_run_leaves_no_lock,
    ]
}

fn write_all(minion: &Minion, files: &[(&str, &str)]) -> Result<()> {
    files
        .iter()
        .try_for_each(|(path, text)| write(&minion.path(path), text))
}

fn agrees_with_salt(minion: &Minion, arguments: &[&str]) -> Result<()> {
    let salt = minion.call_with(Program::Salt, arguments)?;
    assert_eq!(minion.call(arguments)?.ok()?, salt.ok()?, "{arguments:?}");
    Ok(())
}

/// The one error that `main.sls` gives.
fn error_of(minion: &Minion, sls: &str) -> Result<String> {
    let answer = minion.apply(sls)?;
    ensure!(
        answer.code == 1 && answer.value[1].is_null(),
        "expected one error: {answer}"
    );
    Ok(answer.value[0].as_str().unwrap_or_default().to_owned())
}

/// The IDs of a run's states, in running order.
fn ids(answer: &Answer) -> Vec<&str> {
    let mut states: Vec<_> = answer.states().collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    states
        .iter()
        .filter_map(|state| state["__id__"].as_str())
        .collect()
}

fn pillar_compiles_as_in_salt() -> Result<()> {
    let minion = Minion::new()?;
    let top = "include: [more]\nbase:\n  '*': [{order: 1}, late]\n  'web*': [app, 'glob.*']\n  \
               'G@id:web01': [{ignore_missing: True}, absent]\n  'db*': [absent]\n";
    let app = "include:\n  - .db: {key: 'app:db', defaults: {port: 5432}}\n  - shared\n\
               app: {name: shop, list: [own]}\n";
    write_all(
        &minion,
        &[
            ("pillar/top.sls", top),
            ("pillar/more.sls", "base: {'w*': [extra]}"),
            ("pillar/extra.sls", "extra: {{ grains.id }}"),
            ("pillar/late.sls", "app: {list: [late]}"),
            ("pillar/app/init.sls", app),
            ("pillar/app/db.sls", "port: {{ port }}"),
            (
                "pillar/shared.sls",
                "include: [app]\napp: {name: shared, list: [shared], only: here}",
            ),
            ("pillar/glob/a.sls", "glob: {a: 1, both: a}"),
            ("pillar/glob/b.sls", "glob: {b: 1, both: b}"),
            (
                "states/main.sls",
                "shown:\n  test.nop:\n    - pillar: {{ pillar | json }}",
            ),
        ],
    )?;
    for config in [
        "",
        "{pillar_merge_lists: True, pillar_includes_override_sls: True}",
        "pillar_source_merging_strategy: overwrite",
    ] {
        minion.config(config)?;
        agrees_with_salt(
            &minion,
            &["state.show_sls", "main", "pillar={glob: {both: given}}"],
        )?;
    }
    Ok(())
}

fn top_files_merge_as_in_salt() -> Result<()> {
    let minion = Minion::new()?;
    write_all(
        &minion,
        &[
            (
                "states/top.sls",
                "base: {'*': [a, {dev: lent}]}\ndev: {'*': [from-base]}\nqa: {'*': [q]}",
            ),
            ("dev/top.sls", "base: {'*': [from-dev]}\ndev: {'web*': [d]}"),
            ("prod/top.sls", "prod: {'*': [p]}\ndev: {'*': [from-prod]}"),
            ("qa/q.sls", ""),
        ],
    )?;
    let roots = ["dev", "prod", "qa"].map(|name| (name.to_owned(), json!([minion.path(name)])));
    let roots = Value::from_iter(roots);
    for strategy in ["merge", "merge_all", "same"] {
        minion.config(
            &json!({"file_roots": roots, "top_file_merging_strategy": strategy}).to_string(),
        )?;
        agrees_with_salt(&minion, &["state.show_top"])?;
    }
    agrees_with_salt(&minion, &["state.show_top", "saltenv=dev"])
}

fn a_broken_pillar_stops_the_run() -> Result<()> {
    let minion = Minion::new()?;
    minion.pillar("include: [date]")?;
    let answer = minion.apply("a: test.nop")?;
    assert_eq!(answer.code, 5, "{answer}");
    assert!(answer.stdout.contains("Did you mean 'data'?"), "{answer}");
    minion
        .call(&["state.apply", "main", "force=True"])?
        .unchanged()
}

fn conflicting_ids_name_both_lines() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("other/init.sls", "first: test.nop\n\ntwice:\n  test.nop\n")?;
    let error = error_of(&minion, "include: [other]\ntwice: test.nop\n")?;
    assert!(
        error.contains("found in SLS 'base:main' and SLS 'base:other'"),
        "{error}"
    );
    assert!(
        error.ends_with("See main.sls:2 and other/init.sls:3"),
        "{error}"
    );
    Ok(())
}

fn a_cycle_is_a_path() -> Result<()> {
    let sls = "outside: {test.nop: [require: [a]]}\na: {test.nop: [require: [b]]}\nb: {test.nop: [onfail: [a]]}";
    assert_eq!(
        error_of(&Minion::new()?, sls)?,
        "Recursive requisites were found: \
         ({'SLS': 'main', 'ID': 'b'}, 'onfail', {'SLS': 'main', 'ID': 'a'}), \
         ({'SLS': 'main', 'ID': 'a'}, 'require', {'SLS': 'main', 'ID': 'b'})"
    );
    Ok(())
}

fn missing_names_get_a_suggestion() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("web/server.sls", "nginx: test.nop")?;
    for (sls, suggestion) in [
        ("include: [web.sever]", "web.server"),
        (
            "include: [web.server]\na: {test.nop: [require: [test: ngnix]]}",
            "test: nginx",
        ),
        (
            "include: [web.server]\na: {test.nop: [watch_in: [test: ngnix]]}",
            "test: nginx",
        ),
        (
            "include: [web.server]\na: {test.nop: [require: [sls: web.serve]]}",
            "sls: web.server",
        ),
    ] {
        let error = error_of(&minion, sls)?;
        assert!(
            error.ends_with(&format!("Did you mean '{suggestion}'?")),
            "{error}"
        );
    }
    let error = error_of(&minion, "a: {test.nop: [require: [test: z]]}")?;
    assert!(!error.contains("Did you mean"), "{error}");
    Ok(())
}

fn sls_reaches_into_includes_unless_that_is_a_cycle() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("outer.sls", "include: [inner, plain]\nouter: test.nop")?;
    minion.file(
        "inner.sls",
        "inner: {test.nop: [require: [sls: outer], order: 1]}",
    )?;
    minion.file("plain.sls", "plain: {test.nop: [order: last]}")?;
    let answer = minion.apply("include: [outer]")?;
    assert_eq!(ids(&answer), ["outer", "plain", "inner"]);
    Ok(())
}

fn a_long_chain_runs() -> Result<()> {
    let minion = Minion::new()?;
    let link = |n| format!("s{n}: {{test.nop: [require: [s{}]]}}\n", n + 1);
    minion.file(
        "main.sls",
        (0..10_000).map(link).collect::<String>() + "s10000: test.nop",
    )?;
    let answer = minion.call(&["state.apply", "main", "mock=True"])?;
    answer.unchanged()?;
    assert_eq!(answer.state("s0")?["__run_num__"], 10_000);
    Ok(())
}

fn what_has_no_effect_is_reported() -> Result<()> {
    let minion = Minion::new()?;
    let arguments = [
        "provider: systemd",
        "aggregate: True",
        "use: [nothing]",
        "require_in: [nothing]",
    ];
    let state = |(n, argument)| format!("s{n}:\n  test.nop:\n    - {argument}\n");
    let answer = minion.apply(&arguments.iter().enumerate().map(state).collect::<String>())?;
    answer.unchanged()?;
    for (n, argument) in arguments.iter().enumerate() {
        let warnings = answer.state(&format!("s{n}"))?["warnings"].to_string();
        let key = argument.split(':').next().unwrap_or_default();
        assert!(
            warnings.contains(&format!("'{key}'")),
            "{argument}: {warnings}"
        );
    }
    Ok(())
}

fn a_handled_failure_is_a_success() -> Result<()> {
    let minion = Minion::new()?;
    for (handler, stop, code) in [
        ("nop", false, 0),
        ("nop", true, 2),
        ("fail_without_changes", false, 2),
    ] {
        let sls = format!(
            "a: test.fail_without_changes\nb: {{test.{handler}: [onfail: [test: a], onfail_stop: {stop}]}}"
        );
        assert_eq!(minion.apply(&sls)?.code, code, "{sls}");
    }
    Ok(())
}

fn a_denial_is_told_from_a_failure() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("functions: [state.apply, test.*]")?;
    let answer = minion.apply(
        "failed: test.fail_without_changes\n\
         guarded: {test.nop: [unless: 'true']}\n\
         called: {module.run: [cmd.run: ['true'], retry: {attempts: 2, interval: 0}]}",
    )?;
    assert_eq!(answer.state("failed")?["outcome"], Value::Null);
    for id in ["guarded", "called"] {
        let state = answer.state(id)?;
        assert_eq!(
            [&state["result"], &state["outcome"]],
            [&json!(false), &json!("denied")],
            "{answer}"
        );
        assert!(
            state["comment"]
                .to_string()
                .starts_with("\"Denied by policy"),
            "{answer}"
        );
    }
    Ok(())
}

fn comments_hide_secrets() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("secrets: [token]")?;
    minion.pillar("token: correct-horse")?;
    let answer = minion.apply("a: {module.run: [test.echo: [{{ pillar.token }}]]}")?;
    let comment = answer.state("a")?["comment"].to_string();
    assert!(
        comment.contains("test.echo") && !comment.contains("horse"),
        "{comment}"
    );
    Ok(())
}

fn a_reaction_obeys_what_stops_its_state() -> Result<()> {
    let minion = Minion::new()?;
    let ran = minion.root().join("ran");
    let data = json!({"name": format!("touch {}", ran.display())}).to_string();
    let react = |setting| minion.call(&["state.react", "cmd.wait", &data, setting]);
    assert!(react("mock=True")?.ok().is_err());
    minion.config("grains: {state_runs_disabled: [cmd.*]}")?;
    assert!(
        react("mock=False")?
            .to_string()
            .contains("is currently disabled")
    );
    assert!(!ran.exists());
    minion.config("grains: {state_runs_disabled: [pkg.*]}")?;
    react("mock=False")?.ok()?;
    assert!(ran.exists());
    Ok(())
}

fn module_states_are_documented_and_can_be_disabled() -> Result<()> {
    let minion = Minion::new()?;
    let docs = minion.call(&["sys.state_doc", "module"])?;
    assert!(docs.ok()?["module.run"].is_string(), "{docs}");
    minion.config("disable_states: [module]")?;
    let answer = minion.apply("a: {module.run: [test.ping: []]}")?;
    let comment = answer.state("a")?["comment"].to_string();
    assert!(comment.contains("options disable its module"), "{answer}");
    Ok(())
}

fn a_misspelt_setting_runs_nothing() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "touch {{ pillar.root }}/ran: cmd.run")?;
    let answer = minion.call(&["state.apply", "main", "Test=True"])?;
    assert!(
        answer.code == 1 && answer.stderr.contains("'Test'"),
        "{answer}"
    );
    assert!(!minion.root().join("ran").exists());
    Ok(())
}

fn later_states_see_a_reload_and_a_umask() -> Result<()> {
    let minion = Minion::new()?;
    let answer = minion.apply(
        "write:\n  cmd.run:\n    - name: 'echo \"fresh: news\" >> ../pillar/data.sls; touch made'\n    \
         - cwd: {{ pillar.root }}\n    - umask: '077'\n    - reload_pillar: True\n\
         read:\n  test.nop:\n    - unless: [{fun: pillar.get, args: [fresh]}]\n",
    )?;
    assert_eq!(
        answer.state("read")?["comment"],
        "unless condition is true",
        "{answer}"
    );
    assert_eq!(minion.sh("stat -c %a made")?, "600\n");
    Ok(())
}

fn sls_id_runs_only_what_it_needs() -> Result<()> {
    let minion = Minion::new()?;
    let sls =
        "a: test.nop\nb: {test.nop: [require: [c]]}\nc: test.nop\nd: {test.nop: [require_in: [c]]}";
    minion.file("main.sls", sls)?;
    assert_eq!(
        ids(&minion.call(&["state.sls_id", "b", "main"])?),
        ["d", "c", "b"]
    );
    assert_eq!(minion.call(&["state.sls_id", "e", "main"])?.code, 1);
    Ok(())
}

fn data_and_templates_run() -> Result<()> {
    let minion = Minion::new()?;
    let sls = "{{ 'a' }}: test.succeed_with_changes";
    minion.file("main.sls", sls)?;
    minion.file("other-top.sls", "base: {'*': [main]}")?;
    let path = minion.path("states/main.sls").display().to_string();
    let refusal = minion.call(&["state.template_str", "include: [main]"])?;
    assert!(
        refusal
            .stdout
            .contains("invalid when rendering single templates")
    );
    for arguments in [
        &["state.single", "test.succeed_with_changes", "a"][..],
        &["state.high", "{a: {test: [succeed_with_changes]}}"],
        &["state.template", &path],
        &["state.template_str", &format!("tem={}", json!(sls))],
        &["state.top", "other-top.sls"],
    ] {
        assert_eq!(
            minion.call(arguments)?.state("a")?["result"],
            true,
            "{arguments:?}"
        );
        let predicted = minion.call(&[arguments, &["test=True"]].concat())?;
        assert_eq!(
            predicted.state("a")?["result"],
            Value::Null,
            "{arguments:?}"
        );
    }
    let low = minion.call(&["state.low", "{state: test, fun: nop, name: a}"])?;
    assert_eq!(low.ok()?["result"], true);
    assert_eq!(
        minion.call(&["state.test", "main"])?.state("a")?["result"],
        Value::Null
    );
    Ok(())
}

/// A state that makes the file `id`, and then fails unless the file `awaited` appears.
fn rendezvous(id: &str, awaited: &str, more: &str) -> String {
    let command = format!(
        "touch {id}; for _ in $(seq 600); do test -e {awaited} && exit; sleep 0.05; done; exit 1"
    );
    format!("{id}: {{cmd.run: [name: '{command}', cwd: {{{{ pillar.root }}}}, {more}]}}\n")
}

fn parallel_states_overlap() -> Result<()> {
    let sls = [
        rendezvous("a", "c", "parallel: True"),
        rendezvous("b", "a", "parallel: True, require: [a]"),
        rendezvous("c", "a", ""),
        "d: {test.nop: [onchanges: [b]]}".to_owned(),
    ];
    let answer = Minion::new()?.apply(&sls.concat())?;
    answer.ok()?;
    assert_eq!(ids(&answer), ["a", "c", "b", "d"]);
    assert_eq!(answer.state("d")?["comment"], "Success!");
    Ok(())
}

/// Starts a run, and returns while its first state waits for the file `go`.
fn start_waiting_run(minion: &Minion) -> Result<Child> {
    minion.file(
        "slow.sls",
        rendezvous("started", "go", "") + "next: test.nop",
    )?;
    let mut command = minion.command(Program::Saltern);
    let mut child = command
        .args(["--out=json", "state.apply", "slow"])
        .stdout(Stdio::piped())
        .spawn()?;
    while !minion.root().join("started").exists() {
        ensure!(child.try_wait()?.is_none(), "the run ended early");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(child)
}

fn an_interrupt_keeps_the_results_so_far() -> Result<()> {
    let minion = Minion::new()?;
    let run = start_waiting_run(&minion)?;
    kill_process(Pid::from_child(&run), Signal::INT)?;
    minion.sh("touch go")?;
    let output = run.wait_with_output()?;
    let results = String::from_utf8(output.stdout)?;
    assert!(
        results.contains("cmd_|-started_|-") && !results.contains("test_|-next"),
        "{results}"
    );
    assert!(!output.status.success());
    Ok(())
}

fn a_second_run_is_refused_or_queued() -> Result<()> {
    let minion = Minion::new()?;
    let mut first = start_waiting_run(&minion)?;
    let error = error_of(
        &minion,
        "after: {cmd.run: [name: test -e go, cwd: {{ pillar.root }}]}",
    )?;
    let expected = format!(
        "The function \"state.apply\" is running as PID {}",
        first.id()
    );
    assert!(error.starts_with(&expected), "{error}");
    minion
        .call(&["state.single", "test.nop", "a", "concurrent=True"])?
        .unchanged()?;

    let mut queued = minion.command(Program::Saltern);
    queued.args(["--retcode-passthrough", "state.apply", "main", "queue=True"]);
    let mut queued = queued.stdout(Stdio::null()).spawn()?;
    minion.call(&["state.show_sls", "main"])?.ok()?;
    minion.sh("touch go")?;
    assert!(first.wait()?.success() && queued.wait()?.success());
    Ok(())
}

fn a_killed_run_leaves_no_lock() -> Result<()> {
    let minion = Minion::new()?;
    let mut first = start_waiting_run(&minion)?;
    first.kill()?;
    first.wait()?;
    let answer = minion.apply("a: test.nop");
    minion.sh("touch go")?;
    answer?.unchanged()
}
