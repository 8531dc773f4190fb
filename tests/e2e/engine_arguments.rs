//! The engine's own arguments are honoured, or fail their state before it changes anything.

use anyhow::ensure;
use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Minion, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        what_cannot_be_honoured_changes_nothing,
        every_way_to_run_a_state_uses_its_saltenv,
        a_request_waits_until_it_is_run,
        a_single_state_keeps_its_sub_states,
    ]
}

fn what_cannot_be_honoured_changes_nothing() -> Result<()> {
    let minion = Minion::new()?;
    let refused = [
        ("provider: other", "'provider'"),
        ("beacon: [files: {}]", "'beacon'"),
        ("runas_password: word", "'runas_password'"),
        ("unless: True", "'unless'"),
        ("onlyif: False", "'onlyif'"),
        ("onlyif: [{test.false: []}]", "'onlyif'"),
        ("creates: [[/]]", "'creates'"),
        ("retry: {atempts: 1}", "'retry'"),
        ("retry: [attempts: 1]", "'retry'"),
        (
            "contents: __slot__:salt:no.such(x)",
            "'no.such' is not available",
        ),
        ("contents: __slot__:test.echo(x)", "write it as"),
        ("contents: __slot__:salt:test.ping() ~ x", "no string"),
    ];
    let honoured = ["onlyif: True", "unless: False", "retry: {attempts: '1'}"];
    let state = |id: String, argument: &str| {
        format!(
            "{id}:\n  file.managed:\n    - name: {{{{ pillar.root }}}}/{id}\n    - {argument}\n"
        )
    };
    let bad = (refused.iter().enumerate()).map(|(n, (it, _))| state(format!("bad{n}"), it));
    let good = (honoured.iter().enumerate()).map(|(n, it)| state(format!("good{n}"), it));
    let answer = minion.apply(&bad.chain(good).collect::<String>())?;
    for (n, (argument, reason)) in refused.iter().enumerate() {
        let result = answer.state(&format!("bad{n}"))?;
        let says_why = result["comment"].to_string().contains(reason);
        ensure!(
            result["result"] == false && says_why,
            "{argument}: {result}"
        );
    }
    let name = minion.root().join("single").display().to_string();
    let single = minion.call(&["state.single", "file.touch", &name, "pillar_enc=gpg"])?;
    ensure!(single.code != 0, "{single}");
    assert_eq!(minion.sh("echo *")?, "good0 good1 good2\n");
    Ok(())
}

fn every_way_to_run_a_state_uses_its_saltenv() -> Result<()> {
    let minion = Minion::new()?;
    for saltenv in ["base", "prod"] {
        write(&minion.path(saltenv).join("motd"), saltenv)?;
    }
    let roots = json!({"base": [minion.path("base")], "prod": [minion.path("prod")]});
    minion.config(&json!({ "file_roots": roots }).to_string())?;
    let name = minion.root().join("motd").display().to_string();
    let low = json!({"state": "file", "fun": "managed", "name": name, "source": "salt://motd"});
    let high = json!({&name: {"file": ["managed", {"source": "salt://motd"}]}});
    let (low, high) = (low.to_string(), high.to_string());
    let text = format!("{name}:\n  file.managed:\n    - source: salt://motd\n");
    for call in [
        &["state.single", "file.managed", &name, "source=salt://motd"][..],
        &["state.low", &low],
        &["state.high", &high],
        &["state.template_str", &text],
    ] {
        minion.call(&[call, &["saltenv=prod"]].concat())?.ok()?;
        assert_eq!(minion.sh("cat motd; rm motd")?, "prod", "{call:?}");
    }
    Ok(())
}

fn a_request_waits_until_it_is_run() -> Result<()> {
    let minion = Minion::new()?;
    minion.file(
        "main.sls",
        "{{ pillar.root }}/{{ pillar.word }}: file.touch",
    )?;
    let call = |arguments: &[&str]| anyhow::Ok(minion.call(arguments)?.ok()?.clone());
    let predicted = call(&["state.request", "main", "pillar={word: one}"])?;
    call(&["state.request", "main", "pillar={word: two}", "name=later"])?;
    let kwargs = json!({"pillar": {"word": "one"}, "test": true});
    let expected = json!({"test_run": predicted, "mods": "main", "kwargs": kwargs});
    assert_eq!(call(&["state.check_request"])?["default"], expected);
    call(&["state.run_request", "test=True"])?;
    assert_eq!(minion.sh("ls")?, "");

    call(&["state.run_request"])?;
    assert_eq!(minion.sh("ls")?, "one\n");
    assert_eq!(call(&["state.run_request"])?, json!({}));
    assert_eq!(call(&["state.check_request", "later"])?["mods"], "main");
    assert_eq!(minion.call(&["state.clear_request", "other"])?.value, false);
    assert_eq!(call(&["state.clear_request", "later"])?, true);
    assert_eq!(call(&["state.check_request"])?, json!({}));
    Ok(())
}

fn a_single_state_keeps_its_sub_states() -> Result<()> {
    let minion = Minion::new()?;
    let name = minion.root().join("one.pem").display().to_string();
    let single = minion.call(&["state.single", "x509.private_key_managed", &name, "algo=ec"])?;
    assert_eq!(single.states().count(), 1, "{single}");
    assert_eq!(
        single.state(&name)?["sub_state_run"][0]["low"]["state"],
        "file"
    );
    let applied =
        minion.apply("{{ pillar.root }}/two.pem: {x509.private_key_managed: [algo: ec]}")?;
    assert_eq!(applied.states().count(), 2, "{applied}");
    ensure!(!applied.stdout.contains("sub_state_run"), "{applied}");
    Ok(())
}
