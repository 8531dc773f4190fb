//! What `new`, `build` and `test` do for an author.

use std::fs;

use libtest_mimic::Trial;

use super::{Desk, assert_has, turn_to_build};
use crate::support::{Answer, Result, checkout, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        the_example_is_short_and_passes,
        the_example_of_an_api_passes_on_canned_answers,
        test_finds_each_kind_of_fault,
        a_module_of_the_first_wit_still_runs,
        mistakes_are_explained,
    ]
}

fn the_example_is_short_and_passes() -> Result<()> {
    let source = fs::read_to_string(checkout("examples/modules/shells/src/lib.rs"))?;
    assert!(source.lines().count() < 30);
    let (desk, _turn) = (Desk::new()?, turn_to_build()?);
    desk.copy_in("examples/modules/shells")?;
    let report = desk.sh("cd shells && saltern module test")?;
    assert_eq!(report.matches("\nok  ").count(), 4, "{report}");
    Ok(())
}

fn the_example_of_an_api_passes_on_canned_answers() -> Result<()> {
    let (desk, _turn) = (Desk::new()?, turn_to_build()?);
    desk.copy_in("examples/modules/teams")?;
    let report = desk.sh("cd teams && saltern module test")?;
    assert_eq!(report.matches("\nok  ").count(), 5, "{report}");
    let one = desk.sh("cd teams && saltern module test 'removes a team'")?;
    assert_eq!(one.matches("\nok  ").count(), 1, "{one}");

    for (edit, complaint) in [
        (
            "s/sent: {members: .ann, bob.}/sent: {members: []}/",
            "was sent",
        ),
        (
            "s/Bearer plum/Bearer pear/",
            "lacks the header Authorization",
        ),
        ("s/DELETE/POST/", "has no answer to DELETE"),
    ] {
        let script =
            format!("cd teams && sed -i.old '{edit}' tests/cases.yaml && saltern module test");
        let answer = Answer::of(&mut desk.command(&script))?;
        assert_eq!(answer.code, 1, "{answer}");
        assert_has(&answer.to_string(), complaint);
        desk.sh("cd teams/tests && mv cases.yaml.old cases.yaml")?;
    }
    Ok(())
}

const FAULTY: &str = r#"use saltern_sdk::{Outcome, Result, context, file, module, process::Command, state};
module! {
    /// Has faults.
    name = "faulty",
    functions = [kept],
}
/// Writes a file, in some way.
#[state(needs(write("/srv/{name}"), probe("id", "-u"), read("/etc/hostname")))]
fn kept(
    /// The fault.
    name: String,
) -> Result<Outcome> {
    assert!(name != "panics", "as promised");
    Command::new("id").arg("-u").read()?;
    let path = format!("/srv/{name}");
    let quiet = Outcome::succeeded("");
    let done = file::exists(&path)?;
    match &*name {
        "strays" => file::write_bytes("/etc/stray", "")?,
        "surprises" if context::is_test() => return Ok(quiet),
        "repeats" => {}
        "rewrites" if done => return file::write_bytes(&path, "again").map(|()| quiet),
        _ if done => return Ok(quiet),
        _ => {}
    }
    let outcome = Outcome::applying("", "", || file::write_bytes(&path, "text"))?;
    Ok(if name == "hides" { outcome } else { outcome.change("file", path) })
}
"#;

fn test_finds_each_kind_of_fault() -> Result<()> {
    let (desk, _turn) = (Desk::new()?, turn_to_build()?);
    desk.sh("saltern module new faulty")?;
    write(&desk.path("faulty/src/lib.rs"), FAULTY)?;
    let test = |names: &[&str]| {
        let case = |name| format!("{name}: {{state: faulty.kept, args: {{name: {name}}}}}\n");
        write(
            &desk.path("faulty/tests/cases.yaml"),
            String::from_iter(names.iter().map(case)),
        )?;
        let answer = Answer::of(&mut desk.command("cd faulty && saltern module test"))?;
        assert_eq!(answer.code, 1, "{answer}");
        anyhow::Ok(answer.to_string())
    };

    let faults = [
        (
            "panics",
            "faulty.kept was stopped: panicked at src/lib.rs:13:5: as promised",
        ),
        ("strays", "module faulty may not write /etc/stray"),
        ("surprises", "test=True did not predict the run"),
        ("repeats", "a second run reported changes"),
        ("rewrites", "a second run changed /srv/rewrites"),
        ("hides", "it changed /srv/hides, and reported no changes"),
    ];
    let canned = "canned: {state: faulty.kept, args: {name: a}, answers: [{probe: id -u, code: 3, stderr: as told}]}";
    write(&desk.path("faulty/tests/cases.yaml"), canned)?;
    let answer = Answer::of(&mut desk.command("cd faulty && saltern module test"))?;
    assert_has(&answer.to_string(), "as told");

    let report = test(&faults.map(|(name, _)| name))?;
    for (name, fault) in faults {
        let own = report.split("FAIL  ").find(|part| part.starts_with(name));
        assert_has(own.unwrap_or(&report), fault);
    }
    assert_has(&report, r#"13 | assert!(name != "panics", "as promised");"#);

    let report = test(&["behaves"])?;
    assert_has(&report, "ok    behaves");
    assert_has(
        &report,
        "state faulty.kept may read /etc/hostname, and in no case does",
    );
    assert_eq!(report.matches("in no case").count(), 1, "{report}");
    assert!(!fs::exists("/srv/behaves")?);

    write(
        &desk.path("faulty/tests/cases.yaml"),
        "\ntypo: {state: faulty.kept, arsg: {}}",
    )?;
    desk.refused(
        "cd faulty && saltern module test",
        "cases.yaml:2: case \"typo\"",
    )
}

fn a_module_of_the_first_wit_still_runs() -> Result<()> {
    let (desk, _turn) = (Desk::new()?, turn_to_build()?);
    desk.copy_in("tests/frozen/wit-1.0.0")?;
    desk.sh("touch doomed; cd wit-1.0.0; saltern module build; saltern module install -y --allow-unsigned frozen.wasm")?;
    assert_eq!(
        desk.minion.call(&["frozen.echo", "still"])?.ok()?["text"],
        "still"
    );
    desk.minion
        .apply("{{ pillar.root }}/doomed: frozen.absent")?
        .ok()?;
    assert!(!desk.path("doomed").exists());
    Ok(())
}

fn mistakes_are_explained() -> Result<()> {
    let desk = Desk::new()?;
    desk.refused("saltern module new ../up", "cannot name a module")?;
    desk.refused("saltern module new a --lang cobol", "possible values: rust")?;
    desk.refused("mkdir taken; saltern module new taken", "cannot make taken")?;
    desk.refused("saltern module build", "saltern module new NAME")
}
