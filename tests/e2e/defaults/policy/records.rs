//! What a job does is on record: in a dry run's result, and in the journal.

use libtest_mimic::Trial;

use super::Site;
use crate::support::{Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_dry_run_names_what_it_did_change,
        a_run_that_hides_nothing_has_no_warning,
        the_journal_has_changes_to_the_mine,
    ]
}

const REMOVE: &str = "{% do salt['file.remove']('$ROOT/precious') %}";

fn a_dry_run_names_what_it_did_change() -> Result<()> {
    let site = Site::new("{}")?;
    site.file("page.j2", site.expand(REMOVE))?;
    let told = |sls: &str, id: &str, deed: &str| {
        site.sh("touch precious")?;
        let answer = site.dry_run(&format!("first: test.nop\n{sls}"))?;
        let warning = site.expand(&format!("Despite test=True, this run did {deed}"));
        let warnings = answer.state(id)?["warnings"].to_string();
        assert!(warnings.contains(&warning), "{sls}: {answer}");
        Result::<()>::Ok(())
    };
    let removal = "remove $ROOT/precious";
    told(REMOVE, "first", removal)?;
    for state in [
        "file.managed: [name: $ROOT/page, source: salt://page.j2, template: jinja]",
        "test.nop: [name: '__slot__:salt:file.remove($ROOT/precious)']",
        "test.nop: [onlyif: [{fun: file.remove, args: [$ROOT/precious]}]]",
    ] {
        told(&format!("a: {{{state}}}"), "a", removal)?;
    }
    let command = "{% do salt['cmd.run']('rm $ROOT/precious') %}";
    told(command, "first", "run the shell command rm $ROOT/precious")?;

    // With no state to carry it.
    for sls in [REMOVE.to_owned(), format!("{REMOVE}{{{{ oops.oops }}}}")] {
        site.sh("touch precious")?;
        let answer = site.dry_run(&sls)?;
        assert!(answer.stdout.contains(&site.expand(removal)), "{answer}");
    }
    site.pillar(&site.expand(REMOVE))?;
    told("", "first", removal)
}

fn a_run_that_hides_nothing_has_no_warning() -> Result<()> {
    let site = Site::new("{}")?;
    site.sh("touch precious")?;
    let reads = "{% do salt['file.read']('$ROOT/precious') %}
$ROOT/a: {file.touch: [onlyif: 'true', unless: 'false']}";
    let real = format!("{REMOVE}a: test.nop");
    for answer in [site.dry_run(reads)?, site.states(&real)?] {
        assert!(!answer.ok()?.to_string().contains("warnings"), "{answer}");
    }
    Ok(())
}

fn the_journal_has_changes_to_the_mine() -> Result<()> {
    let site = Site::new("{}")?;
    site.states("$ROOT/a: file.touch")?.ok()?;
    for (line, outcome) in [
        ("mine.send test.ping", "stored"),
        ("mine.delete test.ping", "removed"),
    ] {
        site.run(line)?.ok()?;
        let entries = site.sh("cat $(find ../run -name '*.jsonl' | sort | tail -1)")?;
        let words = [r#""mine""#, "test.ping", outcome];
        assert!(words.iter().all(|it| entries.contains(it)), "{entries}");
    }
    // They are not what `last` means.
    site.admin("undo last")?.ok()?;
    assert!(!site.root().join("a").exists());
    Ok(())
}
