//! Limits stop runaways, and not work. `faults::limits` has the runaways of templates and documents.

use std::fs;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::faults::apply_under;
use crate::fleet::scenario;
use crate::support::{Answer, Minion, Result, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_slow_disk_takes_none_of_a_calls_time: [Root, Tool("strace")],
        computing_sleeping_and_waiting_each_have_an_end,
        long_output_is_whole,
        output_that_is_too_long_never_passes_for_whole,
        a_template_collects_ten_thousand_items,
        hundreds_of_parallel_states_run: [Tool("prlimit")],
        states_run_in_little_address_space: [Tool("prlimit")],
        what_the_host_parses_must_fit_the_calls_memory,
        a_call_writes_no_more_than_its_disk_limit,
        a_third_party_cannot_fill_a_disk: [Root, Tool("unshare")],
        a_daemon_runs_a_crowd_of_jobs: [Tool("python3"), Tool("prlimit")],
        a_job_outlasts_a_slow_or_absent_master: [Tool("python3"), Salt],
    ]
}

fn fails_with(answer: &Answer, text: &str) -> Result<()> {
    let is_said = answer.to_string().contains(text);
    ensure!(answer.code != 0 && is_said, "no {text:?}: {answer}");
    Ok(())
}

/// Renders a template into a file, and gives how that went and the file's text.
fn render(minion: &Minion, template: &str) -> Result<(Answer, Option<String>)> {
    minion.file("template", template)?;
    let answer = minion.apply(
        "{{ pillar.root }}/out: {file.managed: [source: 'salt://template', template: jinja]}",
    )?;
    Ok((answer, fs::read_to_string(minion.root().join("out")).ok()))
}

fn a_slow_disk_takes_none_of_a_calls_time() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("limits: {time: 2s}")?;
    minion
        .sh(r#"mkdir app; seq 12 | split -l1 - app/; tar cf "$STATES/app.tar" app; rm -r app"#)?;
    minion.file(
        "main.sls",
        "app: {archive.extracted: [name: {{ pillar.root }}, source: 'salt://app.tar']}",
    )?;
    let slow = [
        "-f",
        "--seccomp-bpf",
        "--output=/dev/null",
        "--trace=fsync,fdatasync,syncfs",
        "--inject=fsync,fdatasync,syncfs:delay_exit=1200ms:when=1..3",
    ];
    let answer = Answer::of(&mut apply_under(&minion, "strace", &slow))?;
    answer.ok()?;
    assert_eq!(minion.sh("cat app/* | wc -l")?, "12\n");
    let waited = answer.state("app")?["duration"].as_f64();
    ensure!(waited > Some(2000.0), "the disk was not slow: {answer}");
    Ok(())
}

fn computing_sleeping_and_waiting_each_have_an_end() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("limits: {time: 1s}")?;
    minion.call(&["cmd.run", "sleep 1.5"])?.ok()?;
    fails_with(&minion.call(&["test.sleep", "600"])?, "limits.time")?;
    let search = "{% set all = range(99999) | list %}{% for _ in all %}{{ -1 in all }}{% endfor %}";
    fails_with(&render(&minion, search)?.0, "limits.time")?;

    minion.policy("limits: {wait: 1s}")?;
    fails_with(&minion.call(&["cmd.run", "sleep 600"])?, "limits.wait")
}

fn long_output_is_whole() -> Result<()> {
    let minion = Minion::new()?;
    let (answer, text) = render(&minion, "{{ salt['cmd.run']('seq 2300000') }}")?;
    answer.ok()?;
    let text = text.unwrap_or_default();
    assert!(text.len() > 16 << 20);
    assert_eq!(text.lines().last(), Some("2300000"));

    // Each of these bytes takes six on its way out of the module.
    let zeros =
        "{{ salt['cmd.run']('head -c 12000000 /dev/zero', output_loglevel='quiet') | length }}";
    let (answer, text) = render(&minion, zeros)?;
    answer.ok()?;
    assert_eq!(text.unwrap_or_default().trim(), "12000000");
    Ok(())
}

fn output_that_is_too_long_never_passes_for_whole() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("limits: {memory: 256MiB}")?;
    let (answer, text) = render(&minion, "{{ salt['cmd.run']('seq 2300000') }}")?;
    fails_with(&answer, "too long to return")?;
    assert_eq!(text, None);

    let answer = minion.apply("talk: {cmd.run: [name: seq 2300000, output_loglevel: quiet]}")?;
    let state = answer.state("talk")?;
    assert_eq!(state["result"], true);
    let warnings = state["warnings"].to_string();
    ensure!(warnings.contains("only the first 16 MiB"), warnings);
    Ok(())
}

fn a_template_collects_ten_thousand_items() -> Result<()> {
    let minion = Minion::new()?;
    for (start, step, length) in [
        ("''", "ns.all ~ 'deny 10.0.0.1;  # blocked\\n'", "260000"),
        ("[]", "ns.all + ['host' ~ n]", "10000"),
    ] {
        let template = format!(
            "{{% set ns = namespace(all={start}) %}}\
             {{% for n in range(10000) %}}{{% set ns.all = {step} %}}{{% endfor %}}\
             {{{{ ns.all | length }}}}"
        );
        let (answer, text) = render(&minion, &template)?;
        answer.ok()?;
        assert_eq!(text.unwrap_or_default().trim(), length);
    }
    Ok(())
}

fn hundreds_of_parallel_states_run() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{% for n in range(300) %}\nnap{{ n }}: {cmd.run: [name: sleep 3, parallel: true]}\n{% endfor %}",
    )?;
    let answer = Answer::of(&mut apply_under(&minion, "prlimit", &["--nofile=1024"]))?;
    answer.ok()?;
    assert_eq!(answer.states().count(), 300);
    Ok(())
}

fn states_run_in_little_address_space() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{% for n in range(40) %}\n{{ pillar.root }}/{{ n }}: {file.managed: [contents: x]}\n{% endfor %}",
    )?;
    let limited = || Answer::of(&mut apply_under(&minion, "prlimit", &["--as=4294967296"]));
    limited()?.ok()?;
    assert_eq!(minion.sh("cat * | wc -l")?, "40\n");
    limited()?.unchanged()
}

fn what_the_host_parses_must_fit_the_calls_memory() -> Result<()> {
    let minion = Minion::new()?;
    let template =
        "{{ salt['slsutil.deserialize']('json', '[' ~ '[],' * 200000 ~ '0]') | length }}";
    render(&minion, template)?.0.ok()?;
    minion.policy("limits: {memory: 16MiB}")?;
    fails_with(&render(&minion, template)?.0, "the call's memory limit")
}

fn a_call_writes_no_more_than_its_disk_limit() -> Result<()> {
    let minion = Minion::new()?;
    minion.policy("modules: {file: {limits: {disk: 64KiB}}}")?;
    let (answer, text) = render(&minion, "{{ 'x' * 70000 }}")?;
    fails_with(&answer, "modules.file.limits.disk")?;
    assert_eq!(text, None);
    render(&minion, "{{ 'x' * 30000 }}")?.0.ok().map(drop)
}

fn a_third_party_cannot_fill_a_disk() -> Result<()> {
    let minion = Minion::new()?;
    let (digest, modules) = (minion.install_guest("rogue")?, minion.path("modules"));
    minion.config(&format!("module_dirs: [{}]", modules.display()))?;
    let all = minion.root().join("**");
    minion.policy(&format!(
        "modules: {{rogue: {{digest: '{digest}', read: [{all:?}], write: [{all:?}]}}}}"
    ))?;
    minion.sh("mkdir disk; head -c 1M /dev/zero | tr '\\0' x > part")?;
    let copy = |times: u32| {
        minion.file(
            "main.sls",
            format!(
                "fill:\n  rogue.wide:\n    - steps: spin 1{{% for n in range({times}) %}}; \
                 copy {{{{ pillar.root }}}}/part {{{{ pillar.root }}}}/disk/{{{{ n }}}}{{% endfor %}}"
            ),
        )?;
        let script = r#"mount -t tmpfs -o size=20m none disk; exec "$@""#;
        let arguments = [
            "--mount",
            "--propagation=private",
            "sh",
            "-ec",
            script,
            "sh",
        ];
        Answer::of(&mut apply_under(&minion, "unshare", &arguments))
    };
    copy(17)?.ok()?;
    fails_with(&copy(19)?, "set modules.rogue.limits.disk")
}

fn a_daemon_runs_a_crowd_of_jobs() -> Result<()> {
    run(&mut scenario("crowd")).map(drop)
}

fn a_job_outlasts_a_slow_or_absent_master() -> Result<()> {
    run(&mut scenario("troubled_master")).map(drop)
}
