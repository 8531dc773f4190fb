//! An append is made in place.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use anyhow::ensure;
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_program_that_has_the_file_open_loses_nothing,
        new_lines_fit_the_files_encoding_and_line_ends,
        undo_cuts_an_append_off_in_place,
        undo_cuts_off_no_later_line,
        a_tenant_does_not_write_through_a_hard_link: [Root],
        a_key_narrows_the_file_that_it_joins: [Tool("openssl")],
        a_failed_append_leaves_no_half_line: [Tool("prlimit")],
        a_failed_append_cuts_off_no_other_line: [Tool("prlimit")],
    ]
}

fn a_program_that_has_the_file_open_loses_nothing() -> Result<()> {
    let minion = Minion::new()?;
    let log = minion.managed("log");
    let mut daemon = File::options().create(true).append(true).open(&log)?;
    writeln!(daemon, "1")?;
    minion.call(&["file.append", &log, "2"])?.ok()?;
    writeln!(daemon, "3")?;
    let state = ["state.single", "file.append", &log, "text=4"];
    minion.call(&state)?.ok()?;
    writeln!(daemon, "5")?;
    minion.call(&state)?.unchanged()?;
    assert_eq!(fs::read_to_string(&log)?, "1\n2\n3\n4\n5\n");
    Ok(())
}

fn new_lines_fit_the_files_encoding_and_line_ends() -> Result<()> {
    let minion = Minion::new()?;
    let path = minion.managed("file");
    let cases: [(&[u8], &[u8]); 6] = [
        (b"", "é\n".as_bytes()),
        (b"a", "\né\n".as_bytes()),
        (b"a\r\nb", "\r\né\r\n".as_bytes()),
        (b"\xef\xbb\xbf", "é\n".as_bytes()),
        (b"\xff\xfea\0\r\0\n\0", b"\xe9\0\r\0\n\0"),
        (b"\xfe\xff\0a", b"\0\n\0\xe9\0\n"),
    ];
    for (old, added) in cases {
        let function = ["file.append", &path, "é"];
        let state = ["state.single", "file.append", &path, "text=é"];
        for call in [&function[..], &state] {
            fs::write(&path, old)?;
            minion.call(call)?.ok()?;
            assert_eq!(fs::read(&path)?, [old, added].concat(), "{call:?}");
        }
    }
    Ok(())
}

fn undo_cuts_an_append_off_in_place() -> Result<()> {
    for old in ["unfinished".to_owned(), "a line\n".repeat(300_000)] {
        let minion = Minion::new()?;
        fs::write(minion.managed("log"), &old)?;
        let looks = || minion.sh("stat -c '%i %a %y' log; cksum log");
        let before = looks()?;
        let twice = "{% for n in 'ab' %}
add-{{ n }}: {file.append: [name: {{ pillar.root }}/log, text: new-{{ n }}]}
{% endfor %}";
        minion.apply(twice)?.ok()?;
        let after = minion.sh("cksum log")?;
        undo(&minion, &["--dry-run"])?.ok()?;
        assert_eq!(minion.sh("cksum log")?, after);
        undo(&minion, &[])?.ok()?;
        assert_eq!(looks()?, before);
        undo(&minion, &[])?.ok()?;
        assert_eq!(minion.sh("cksum log")?, after, "an undo is undone too");
    }
    Ok(())
}

fn undo_cuts_off_no_later_line() -> Result<()> {
    for later in ["echo theirs >>log", "sed -i s/ours/else/ log"] {
        let (minion, _) = with_log()?;
        minion
            .call(&["file.append", &minion.managed("log"), "ours"])?
            .ok()?;
        let left = minion.sh(&format!("{later}; cksum log"))?;
        let answer = undo(&minion, &[])?;
        ensure!(
            answer.code == 2 && answer.stdout.contains("changed since"),
            "{answer}"
        );
        assert_eq!(minion.sh("cksum log")?, left);
    }
    Ok(())
}

fn a_tenant_does_not_write_through_a_hard_link() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("mkdir shop; echo a >file; ln file shop/link; chown -R nobody shop")?;
    let link = minion.managed("shop/link");
    minion.policy(&format!(
        "tenants: {{shop: {{user: nobody, write: ['{link}'], functions: ['*']}}}}"
    ))?;
    minion.call(&["file.append", &link, "root"])?.ok()?;
    minion
        .call(&["file.append", &link, "shop", "--tenant=shop"])?
        .ok()?;
    assert_eq!(minion.sh("cat file")?, "a\nroot\n");
    assert_eq!(minion.sh("cat shop/link")?, "a\nroot\nshop\n");
    Ok(())
}

fn undo(minion: &Minion, flags: &[&str]) -> Result<Answer> {
    let mut undo = minion.program(Program::Saltern.path());
    Answer::of(
        undo.args(["undo", "last", "-c"])
            .arg(minion.path("conf"))
            .args(flags),
    )
}

fn a_key_narrows_the_file_that_it_joins() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(
        r#"openssl genpkey -algorithm ed25519 >"$STATES/key"; echo a >bundle; chmod 644 bundle"#,
    )?;
    let inode = minion.sh("stat -c %i bundle")?;
    let key = fs::read_to_string(minion.path("states/key"))?;
    let lines = format!("args={}", serde_json::json!(Vec::from_iter(key.lines())));
    minion
        .call(&["file.append", &minion.managed("bundle"), &lines])?
        .ok()?;
    assert_eq!(minion.sh("stat -c '%a %i' bundle")?, format!("600 {inode}"));
    assert_eq!(minion.sh("cat bundle")?, format!("a\n{key}"));
    Ok(())
}

/// A minion whose file `log` is large beside its journal, and that file's text.
fn with_log() -> Result<(Minion, String)> {
    let (minion, text) = (Minion::new()?, "a line\n".repeat(300_000));
    fs::write(minion.managed("log"), &text)?;
    Ok((minion, text))
}

/// An append of one long line to `log`, which may grow only to `most` bytes.
fn append_within(minion: &Minion, most: usize) -> std::process::Command {
    let saltern = minion.command(Program::Saltern);
    let mut command = minion.program("prlimit");
    command.arg(format!("--fsize={most}"));
    command.arg(saltern.get_program()).args(saltern.get_args());
    command.args(["file.append", &minion.managed("log"), &"x".repeat(50_000)]);
    command
}

fn a_failed_append_leaves_no_half_line() -> Result<()> {
    let (minion, text) = with_log()?;
    let answer = Answer::of(&mut append_within(&minion, text.len() + 10))?;
    ensure!(
        answer.code != 0 && answer.to_string().contains("size limit"),
        "{answer}"
    );
    ensure!(
        fs::read_to_string(minion.managed("log"))? == text,
        "it has changed"
    );
    Ok(())
}

fn a_failed_append_cuts_off_no_other_line() -> Result<()> {
    let (minion, text) = with_log()?;
    let mut daemon = File::options().append(true).open(minion.managed("log"))?;
    let mut command = append_within(&minion, text.len() + 40_000);
    let mut append = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let mut written = 0;
    while append.try_wait()?.is_none() {
        daemon.write_all(b"b\n")?;
        written += 1;
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(append.wait()?.code(), Some(1));
    let left = fs::read_to_string(minion.managed("log"))?;
    let lines = left[text.len()..]
        .lines()
        .filter(|it| !it.trim().is_empty());
    assert_eq!(Vec::from_iter(lines), vec!["b"; written]);
    Ok(())
}
