//! Each limit in `docs/limits.md`, under a cap on memory and processor time.

use anyhow::ensure;
use libtest_mimic::Trial;

use super::apply_under;
use crate::support::{Answer, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_limit_can_be_set: [Tool("prlimit")],
        the_defaults_stop_runaway_input: [Tool("prlimit")],
        the_deepest_settings_fit_the_stack: [Tool("prlimit")],
        a_job_that_outgrows_its_memory_is_ended: [Tool("prlimit")],
        an_archive_may_not_expand_without_end: [Tool("prlimit")],
        a_wrong_setting_stops_the_run,
    ]
}

const CALLS_ITSELF: &str = "{{ salt['slsutil.renderer']('salt://main.sls') }}";

/// A minion whose `link0.sls` starts a chain of `length` includes.
fn with_chain(length: usize) -> Result<Minion> {
    let minion = Minion::new()?;
    for link in 0..length {
        let next = link + 1;
        minion.file(&format!("link{link}.sls"), format!("include: [link{next}]"))?;
    }
    minion.file(&format!("link{length}.sls"), "end: test.nop")?;
    Ok(minion)
}

/// Passing a cap kills the process, which [`Answer::of`] reports.
fn apply_capped(minion: &Minion, sls: &str) -> Result<Answer> {
    minion.file("main.sls", sls)?;
    let caps = ["--data=805306368", "--stack=8388608", "--cpu=60"];
    Answer::of(&mut apply_under(minion, "prlimit", &caps))
}

fn is_refused(minion: &Minion, sls: &str, limit: &str) -> Result<()> {
    let answer = apply_capped(minion, sls)?;
    let said = answer.to_string();
    ensure!(
        said.len() < 20_000,
        "{limit}: {} bytes of output",
        said.len()
    );
    ensure!(
        answer.code != 0 && said.contains(limit),
        "{limit}: {answer}"
    );
    Ok(())
}

fn each_limit_can_be_set() -> Result<()> {
    let minion = with_chain(5)?;
    minion.file("outer", "{% include 'middle' %}")?;
    minion.file("middle", "{% include 'inner' %}")?;
    minion.file("inner", "")?;
    for (limit, low, sls) in [
        ("yaml_size", "1KiB", "# {{ 'x' * 2000 }}"),
        ("yaml_values", "50", "b: {test.nop: [x: {{ [0] * 60 }}]}"),
        ("yaml_depth", "6", "b: {test.nop: [x: [[[[0]]]]]}"),
        ("yaml_aliases", "10", "b: {test.nop: [x: &x 0, y: *x]}"),
        (
            "jinja_recursion",
            "3",
            "{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}{{ m(5) }}",
        ),
        (
            "jinja_steps",
            "500",
            "{% for _ in range(999) %}{% endfor %}",
        ),
        ("jinja_output", "1KiB", "# {{ 'x' * 2000 }}"),
        ("jinja_memory", "1MiB", "{% set text = 'x' * 9000000 %}"),
        ("jinja_nesting", "8", "# {{ [[[[[[[[[[0]]]]]]]]]] }}"),
        ("jinja_include_depth", "1", "{% include 'outer' %}"),
        ("sls_include_depth", "3", "include: [link0]"),
        (
            "nested_calls",
            "2",
            r#"# {{ salt['slsutil.renderer'](string="{{ salt['test.ping']() }}") }}"#,
        ),
        (
            "module_transfer",
            "1KiB",
            "# {{ salt['test.echo']('x' * 2000) }}",
        ),
        (
            "regex_backtracking",
            "100",
            r"# {{ ('a' * 12) | regex_match('(a+)+(?=b)\\1') }}",
        ),
    ] {
        let sls = format!("{sls}\na: test.nop\n");
        minion.config("")?;
        apply_capped(&minion, &sls)?.unchanged()?;
        minion.config(&format!("saltern_limits: {{{limit}: {low}}}"))?;
        is_refused(&minion, &sls, limit)?;
    }
    // Few steps, each of which is slow.
    minion.config("saltern_limits: {jinja_time: 1}")?;
    let sls = "{% set all = range(99999) | list %}{% for _ in all %}{{ -1 in all }}{% endfor %}";
    is_refused(&minion, sls, "jinja_time")
}

fn the_defaults_stop_runaway_input() -> Result<()> {
    let minion = with_chain(300)?;
    minion.sh(r#"truncate -s 1G "$STATES/huge""#)?;
    for (limit, sls) in [
        ("yaml_values", "a: [{{ '[],' * 15000000 }}]"),
        ("JSON holds more", "#!jinja|json\n[{{ '[],' * 15000000 }}]"),
        ("yaml_depth", "a: {{ '[' * 1000000 }}"),
        ("yaml_depth", "a: [!!str, {{ '[' * 1000000 }}"),
        (
            "yaml_aliases",
            "- &a0 x\n{% for n in range(60) %}- &a{{ n + 1 }} [*a{{ n }}, *a{{ n }}]\n{% endfor %}",
        ),
        (
            "recursion",
            "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        ),
        (
            "jinja_steps",
            "{% for _ in range(99999) %}{% set text = ('x' * 1000) * 1000 %}{% endfor %}",
        ),
        ("jinja_output", "{{ 'x' * 10 ** 12 }}"),
        (
            "134217728 bytes",
            "{{ ('x' * 100000).replace('x', 'y' * 100000) }}",
        ),
        (
            "jinja_memory",
            "{% set all = [] %}{% for _ in range(999) %}{% do all.append('x' * 4000000) %}{% endfor %}",
        ),
        ("range limit", "{{ range(10 ** 12) }}"),
        (
            "tuple depth",
            "{% set it = namespace(x=()) %}{% for _ in range(999) %}{% set it.x = (it.x,) %}{% endfor %}",
        ),
        ("over 200 levels", "#!jinja|json\n{{ '[' * 1000000 }}"),
        ("a file to render may have 64 MiB", "{% include 'huge' %}"),
        (
            "memory limit of 384 MiB",
            "{{ salt['file.read'](opts.file_roots.base[0] ~ '/huge') }}",
        ),
        (
            "jinja_nesting",
            &format!("{{{{ 1{} }}}}", "+1".repeat(100_000)),
        ),
        ("jinja_include_depth", "{% include 'main.sls' %}"),
        ("sls_include_depth", "include: [link0]"),
        ("nested_calls", CALLS_ITSELF),
        (
            "regex_backtracking",
            r"{{ ('a' * 40) | regex_match('(a+)+(?=b)\\1') }}",
        ),
    ] {
        is_refused(&minion, sls, limit)?;
    }
    Ok(())
}

fn the_deepest_settings_fit_the_stack() -> Result<()> {
    let minion = with_chain(600)?;
    minion.config(
        "saltern_limits: {sls_include_depth: 500, nested_calls: 64, yaml_depth: 200,
           jinja_nesting: 1000, jinja_recursion: 1000000, jinja_include_depth: 1000000}",
    )?;
    for (limit, sls) in [
        ("sls_include_depth", "include: [link0]"),
        (
            "'state.apply' failed",
            "a: {module.run: [state.apply: [main]]}",
        ),
        ("yaml_depth", "a: {{ '[' * 1000 }}"),
        ("limit of", &format!("{{{{ 1{} }}}}", "+1".repeat(100_000))),
        ("stack", "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"),
        ("stack", "{% include 'main.sls' %}"),
    ] {
        let answer = apply_capped(&minion, sls)?;
        ensure!(
            answer.code != 0 && answer.stdout.contains(limit),
            "{limit}: {answer}"
        );
    }
    Ok(())
}

fn a_job_that_outgrows_its_memory_is_ended() -> Result<()> {
    let minion = Minion::new()?;
    minion.config("saltern_limits: {job_memory: 64MiB}")?;
    // The list is small, since it holds one string many times, and no limit of a template sees it written.
    let sls = r#"{% raw %}
done: test.nop
greedy:
  module.run:
    - slsutil.renderer:
      - string: "{{ salt['slsutil.serialize']('json', ['x' * 100000] * 100000) }}"
{% endraw %}"#;
    let answer = apply_capped(&minion, sls)?;
    ensure!(
        answer.code == 1 && answer.stderr.contains("job_memory"),
        "{answer}"
    );
    assert_eq!(answer.state("done")?["result"], true);
    Ok(())
}

fn an_archive_may_not_expand_without_end() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(r#"truncate -s 300M zeros; tar c zeros | gzip -3 > "$STATES/bomb.tgz"; rm zeros"#)?;
    let sls = "{{ pillar.root }}/out:
                 archive.extracted: [source: 'salt://bomb.tgz', enforce_toplevel: false]";
    is_refused(&minion, sls, "max_size")?;
    assert_eq!(minion.sh("ls -A")?, "");

    minion.sh(r#"seq 999 > a; touch b; tar czf "$STATES/bomb.tgz" a b; rm a b"#)?;
    for (limit, low) in [("archive_size", "1KiB"), ("archive_entries", "1")] {
        minion.config(&format!("saltern_limits: {{{limit}: {low}}}"))?;
        is_refused(&minion, sls, limit)?;
    }
    // What a state says comes first.
    apply_capped(&minion, &sls.replace("false]", "false, max_entries: 2]"))?.ok()?;
    Ok(())
}

fn a_wrong_setting_stops_the_run() -> Result<()> {
    let minion = Minion::new()?;
    for (setting, message) in [
        ("5", "must be a map"),
        ("{yaml_sise: 5}", "Use one of: job_memory, yaml_size"),
        ("{yaml_size: 5 pages}", "a size such as 16MiB"),
        ("{jinja_steps: 0}", "above 0"),
        ("{nested_calls: 65}", "at most 64"),
    ] {
        minion.config(&format!("saltern_limits: {setting}"))?;
        let answer = minion.call(&["test.ping"])?;
        ensure!(
            answer.code != 0 && answer.stderr.contains(message),
            "{answer}"
        );
    }
    Ok(())
}
