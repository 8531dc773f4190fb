//! `saltern journal`, `undo` and `policy`.

use libtest_mimic::Trial;
use serde_json::json;

use super::{CANARY, Host, assert_says};
use crate::support::{Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_journal_shows_changes_and_denials_but_no_secret: [Root],
        undo_previews_restores_and_lists_what_it_cannot: [Root],
        undo_puts_back_a_job_that_was_killed: [Root],
        check_names_the_line_and_warns_of_root: [Root],
        explain_names_the_rule: [Root],
        a_learned_policy_runs_its_tenants_job_and_no_more: [Root],
        a_learned_policy_runs_the_minions_job_and_no_more: [Root],
    ]
}

fn the_journal_shows_changes_and_denials_but_no_secret() -> Result<()> {
    let host = Host::new()?;
    host.add_policy("secrets: [mine]")?;
    host.apply(
        "page: {file.managed: [name: '$ROOT/own/{{ pillar.mine }}', contents: x]}
astray: {file.managed: [name: \"$ROOT/other/a\\ndone forged\", contents: x]}",
    )?;
    host.run("call --tenant blog file.mkdir $ROOT/other/b")?
        .ok()?;
    assert_eq!(host.json("journal")?.as_array().map(Vec::len), Some(2));
    let list = host.json("journal --tenant shop")?;
    let [job] = &list.as_array().expect("it is a list")[..] else {
        anyhow::bail!("{list}");
    };
    assert_eq!(
        (&job["tenant"], &job["changes"], &job["denials"]),
        (&json!("shop"), &json!(1), &json!(1))
    );

    let jid = job["jid"].as_str().expect("it is text");
    let job = host.json(&format!("journal {jid}"))?;
    let done = &job["entries"][0];
    assert_eq!(
        [&done["state"], &done["module"], &done["before"]],
        ["page", "file", "absent"]
    );
    assert!(done["digest"].to_string().contains("sha256:"), "{job}");
    let table = host.run(&format!("journal {jid}"))?;
    assert_says(&table, "tenant shop is limited to");
    assert_eq!(table.stdout.lines().count(), 8, "{table}");
    assert!(!format!("{job}{table}").contains("for everyone"), "{table}");
    host.run(&format!(
        "call --tenant shop file.mkdir /{}",
        "x/".repeat(20_000)
    ))?;
    let long = host.json("journal last")?;
    assert_eq!(
        long["entries"][0]["object"].as_str().map(str::len),
        Some(4099)
    );
    assert_says(
        &host.run(&format!("journal {jid} --tenant blog"))?,
        "has no job",
    );
    assert_says(
        &host.run("journal ../../blog/journal/x --tenant shop")?,
        "is not a job ID",
    );
    Ok(())
}

fn undo_previews_restores_and_lists_what_it_cannot() -> Result<()> {
    let host = Host::new()?;
    host.sh("echo old | tee own/a >own/gone; ln -s a own/link")?;
    let before = host.snapshot()?;
    host.apply(
        "$ROOT/own/a: {file.managed: [contents: new, mode: '0600', user: nobody]}
$ROOT/own/x/y/z: {file.managed: [contents: new, makedirs: true]}
$ROOT/own/link: {file.symlink: [target: x]}
$ROOT/own/copy: {file.copy: [source: $ROOT/shown/page]}
$ROOT/own/gone: file.absent
cat $ROOT/shown/page: cmd.run",
    )?
    .ok()?;
    let after = host.snapshot()?;
    let preview = host.run("undo last --tenant shop --dry-run")?;
    assert_says(&preview, "would be undone");
    assert_eq!(host.snapshot()?, after);

    let undone = host.run("undo last --tenant shop")?;
    assert_eq!(undone.code, 2, "{undone}");
    assert_says(&undone, "irreversible");
    assert_eq!(host.snapshot()?, before);
    assert_eq!(host.json("undo last --tenant shop")?["complete"], true);
    assert_eq!(host.snapshot()?, after);
    Ok(())
}

fn undo_puts_back_a_job_that_was_killed() -> Result<()> {
    let host = Host::new()?;
    let before = host.snapshot()?;
    host.states("$ROOT/own/a: {file.managed: [contents: x]}\n$ROOT/own/b: {file.managed: [contents: x]}\nwait: {module.run: [test.sleep: [50]]}")?;
    let mut job = host
        .command("call --tenant shop state.apply main")
        .spawn()?;
    let started = host.wait_for("own/b");
    job.kill()?;
    job.wait()?;
    started?;
    assert_says(&host.run("journal last")?, "It was killed");
    host.json("undo last --tenant shop")?;
    assert_eq!(host.snapshot()?, before);
    Ok(())
}

fn check_names_the_line_and_warns_of_root() -> Result<()> {
    let host = Host::new()?;
    assert_eq!(
        host.json("policy check")?["warnings"]
            .as_array()
            .map(Vec::len),
        Some(1)
    );
    host.add_policy(
        "tenants:
  shop:
    write:
      - /etc/shop/**
      - /etc/cron.d/shop
      - /etc/sudoers.d/*
      - /etc/systemd/system/shop.service
      - $ROOT/other/**
    run_as: [root]
    read: [/etc/**]",
    )?;
    let answer = host.run("policy check --deny-warnings")?;
    assert_eq!(answer.code, 2);
    assert!(!answer.stdout.contains("z.yaml:4:"), "{answer}");
    for (line, words) in [
        (5, "cron"),
        (6, "sudo's"),
        (7, "units"),
        (8, "tenant blog"),
        (9, "someone else"),
        (10, "/etc/shadow"),
    ] {
        let is_it =
            |said: &str| said.contains(&format!("z.yaml:{line}: warning")) && said.contains(words);
        assert!(answer.stdout.lines().any(is_it), "{line}: {answer}");
    }
    assert_says(&answer, "programs are not confined");
    host.add_policy("tenants:\n  shop:\n    wirte: []")?;
    let answer = host.run("policy check")?;
    assert_eq!(answer.code, 1);
    assert_says(&answer, "z.yaml:3: tenants.shop.wirte is not a known key");
    Ok(())
}

fn explain_names_the_rule() -> Result<()> {
    let host = Host::new()?;
    host.sh("ln -s ../other own/out")?;
    for (question, code, words) in [
        (
            "--tenant shop read $ROOT/own/a",
            0,
            "tenants.shop.write lists",
        ),
        ("--tenant shop write $ROOT/own/a", 0, "test.yaml:22"),
        (
            "--tenant shop write $ROOT/own/out/a",
            2,
            "To allow it, set tenants.shop.write",
        ),
        (
            "--tenant shop write $ROOT/own/private/a --mode 644",
            2,
            "0640",
        ),
        (
            "--tenant shop write $ROOT/own/private/a --mode 640",
            0,
            "Allowed",
        ),
        ("--tenant shop change 'touch x'", 0, "lists touch *"),
        ("--tenant shop install nginx", 2, "nothing under packages"),
        (
            "--module rogue write $ROOT/den/a",
            0,
            "modules.rogue.write lists",
        ),
        (
            "--module rogue read-key $ROOT/keys/server.key",
            2,
            "read_keys",
        ),
        (
            "--module stranger write $ROOT/den/a",
            2,
            "does not name module stranger",
        ),
        ("--module file write $ROOT/den/a", 0, "no limit under write"),
        ("write $CONF/policy.d/a.yaml", 2, "Saltern's own"),
        ("--tenant nobody write /", 1, "there is no tenant"),
        ("write", 1, "takes an object"),
    ] {
        let answer = host.run(&format!("policy explain {question}"))?;
        assert_eq!(answer.code, code, "{question}: {answer}");
        assert_says(&answer, words);
    }
    assert_eq!(host.json("journal")?, json!([]));
    Ok(())
}

/// Runs `call` unenforced, undoes it, and runs it again under the policy that was learned from it.
fn learn_and_rerun(host: &Host, call: &str) -> Result<()> {
    host.add_policy("enforce: false")?;
    host.run(call)?.ok()?;
    let changed = host.sh("find . -type f | sort")?;
    let learned = host.run("policy learn last --exact")?;
    learned.ok()?;
    host.run(&format!("undo {}", host.json("journal last")?["jid"]))?;
    assert_ne!(host.sh("find . -type f | sort")?, changed);

    host.minion.policy(&learned.stdout)?;
    host.add_policy("{}")?;
    host.run(call)?.ok()?;
    assert_eq!(host.sh("find . -type f | sort")?, changed);
    let jobs = host.json("journal")?;
    assert_eq!(jobs[2]["denials"], 0, "{learned}");
    host.run(call)?.ok().map(drop)
}

fn a_learned_policy_runs_its_tenants_job_and_no_more() -> Result<()> {
    let host = Host::new()?;
    host.sh("openssl req -x509 -key keys/server.key -subj /CN=CA -days 365 -out keys/ca.crt")?;
    let certificate = |name: &str| {
        format!(
            "$ROOT/own/www.crt: {{x509.certificate_managed: [private_key: $ROOT/own/www.key, CN: {name}, \
             days_valid: 60, signing_private_key: $ROOT/keys/server.key, signing_cert: $ROOT/keys/ca.crt]}}"
        )
    };
    host.states(&format!(
        "$ROOT/new/it's here: {{file.managed: [source: $ROOT/den/page, makedirs: true]}}
$ROOT/own/checked: {{file.managed: [contents: x, onlyif: 'echo a | tr a b']}}
$ROOT/own/www.key: {{x509.private_key_managed: [algo: ec]}}
{}",
        certificate("www.shop.example")
    ))?;
    learn_and_rerun(&host, "call --tenant shop state.apply main")?;
    for neighbour in [
        "$ROOT/own/neighbour: {file.managed: [contents: x]}",
        "$ROOT/own/checked: {file.managed: [source: $ROOT/shown/page]}",
        "a: {test.nop: []}",
        &certificate("www.blog.example"),
    ] {
        assert_says(&host.apply(neighbour)?, "Denied by policy");
    }
    Ok(())
}

fn a_learned_policy_runs_the_minions_job_and_no_more() -> Result<()> {
    let host = Host::with_guest()?;
    let call = |name| {
        format!(
            "call state.single rogue.wide x 'steps=manage $ROOT/own/{name}; read $ROOT/shown/page'"
        )
    };
    learn_and_rerun(&host, &call("a"))?;
    for neighbour in [
        &*call("b"),
        "call file.read $ROOT/other/secret",
        "call cmd.run id",
    ] {
        let answer = host.run(neighbour)?;
        assert_says(&answer, "Denied by policy");
        assert!(!answer.stdout.contains(CANARY));
    }
    Ok(())
}
