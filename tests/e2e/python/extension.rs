//! `saltext-saltern`, in an unmodified Python minion.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;

use super::{copy, with_sampler};
use crate::support::{Answer, Minion, Program, Result, checkout, run, tools, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        salt_applies_a_webassembly_state: [Salt, Python],
        salt_calls_a_webassembly_function: [Salt, Python],
    ]
}

/// A minion with the sampler, and the extension installed in its folder `site`.
fn with_extension() -> Result<Minion> {
    let minion = with_sampler("")?;
    let source = minion.path("source");
    copy(&checkout("python/saltext-saltern"), &source)?;
    run(Command::new(tools().join("python/bin/pip"))
        .args(["install", "--no-deps", "--no-index", "--no-build-isolation"])
        .arg("--target")
        .args([minion.path("site"), source]))?;
    let options = json!({"saltern_binary": Program::Saltern.path(), "cython_enable": true});
    minion.config(&options.to_string())?;
    Ok(minion)
}

fn salt(minion: &Minion, arguments: &[&str]) -> Result<Answer> {
    let mut command = minion.command(Program::Salt);
    command.env("PYTHONPATH", minion.path("site"));
    Answer::of(command.arg("--out=json").args(arguments))
}

fn salt_applies_a_webassembly_state() -> Result<()> {
    let minion = with_extension()?;
    let sls = "
        written:
          sampler.kept:
            - name: {{ pillar.root }}/allowed
            - text: \"a # b\\n{c}\"
        forbidden:
          sampler.kept:
            - name: {{ pillar.root }}/forbidden
        watcher:
          sampler.written:
            - name: {{ pillar.root }}/allowed-watcher
            - watch: [written]
        follower:
          test.succeed_with_changes:
            - onchanges: [written]";
    minion.file("main.sls", sls)?;
    let (allowed, forbidden) = (
        minion.root().join("allowed"),
        minion.root().join("forbidden"),
    );
    fs::write(minion.root().join("allowed-watcher"), "")?;
    let changes = json!({"text": "a # b\n{c}"});

    let dry = salt(&minion, &["state.apply", "main", "test=True"])?;
    assert_eq!(dry.state("written")?["result"], json!(null), "{dry}");
    assert_eq!(dry.state("written")?["changes"], changes);
    assert!(!allowed.exists());

    let first = salt(&minion, &["state.apply", "main"])?;
    assert_eq!(first.state("written")?["result"], true, "{first}");
    assert_eq!(first.state("written")?["changes"], changes);
    assert_eq!(fs::read_to_string(&allowed)?, changes["text"]);
    assert_eq!(first.state("watcher")?["comment"], "reacted");
    assert_ne!(first.state("follower")?["changes"], json!({}));
    let denied = first.state("forbidden")?;
    assert!(
        denied["comment"].to_string().contains("Denied by policy"),
        "{first}"
    );
    assert!(denied["result"] == false && !forbidden.exists());

    let second = salt(&minion, &["state.apply", "main"])?;
    assert_eq!(second.state("watcher")?["comment"], "unchanged", "{second}");
    assert!(second.states().all(|state| state["changes"] == json!({})));
    Ok(())
}

fn salt_calls_a_webassembly_function() -> Result<()> {
    let minion = with_extension()?;
    minion.file("note", "fetched")?;
    // Only Salt can render this pillar, so the module's copy is the one that Salt handed over.
    let pillar = "#!py\ndef run(): return {'shop': {'port': 8080}}";
    fs::write(minion.path("pillar/data.sls"), pillar)?;
    let reached = json!(["piped", "called", "2", "fetched", 8080, "web01"]);
    assert_eq!(
        salt(&minion, &["sampler.host", "salt://note"])?.ok()?,
        &reached
    );

    let failed = salt(&minion, &["sampler.divide", "by=0"])?;
    assert!(
        failed.code == 1 && failed.stderr.contains("return 1 / by"),
        "{failed}"
    );
    assert!(!failed.stderr.contains("cython_enable"), "{failed}");

    let listed = salt(&minion, &["sys.list_functions", "*.shadow", "sampler.e*"])?;
    assert_eq!(listed.ok()?, &json!(["sampler.echo", "sampler.escape"]));
    Ok(())
}
