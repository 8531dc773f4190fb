//! What the `file` module does that its results do not show.

use std::collections::HashSet;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        no_file_is_ever_wider_than_its_final_mode: [Root, Tool("strace")],
        a_large_file_is_read_again_only_once_it_changes: [Tool("strace")],
    ]
}

/// Every way to make or replace a file, in folders named for the mode that each file ends with.
const STATES: &str = "
{% for mode in ['600', '640'] %}
{% set at = pillar.root ~ '/mode-' ~ mode %}
{% set owned = 'mode: ' ~ mode ~ ', group: daemon' %}
{% for name, function, arguments in [
  ('new', 'managed', 'contents: x, ' ~ owned),
  ('a/b/deep', 'managed', 'source: \"salt://tree/one\", makedirs: true, ' ~ owned),
  ('replaced', 'managed', 'contents: x, backup: minion'),
  ('checked', 'managed', 'contents: x, check_cmd: \"test -s\", tmp_dir: ' ~ at ~ ', ' ~ owned),
  ('data', 'serialize', 'dataset: [1], ' ~ owned),
  ('tree', 'recurse', 'source: \"salt://tree\", dir_mode: 700, file_' ~ owned),
  ('copy', 'copy', 'source: /etc/passwd, ' ~ owned),
  ('edited', 'replace', 'pattern: old, repl: new'),
  ('lines', 'line', 'content: x, mode: insert, location: start, create: true, file_' ~ owned),
] %}
{{ at }}/{{ name }}:
  file.{{ function }}: [{{ arguments }}]
{% endfor %}
{% endfor %}
";

fn no_file_is_ever_wider_than_its_final_mode() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", STATES)?;
    minion.file("tree/one", "one\n")?;
    minion.sh(
        "for mode in 600 640; do mkdir mode-$mode; for name in replaced edited; do
         echo old | install -m $mode -g daemon /dev/stdin mode-$mode/$name; done; done",
    )?;

    // With no umask, what the program asks for is what a file gets.
    let (saltern, log) = (minion.command(Program::Saltern), minion.path("strace.log"));
    let mut traced = minion.program("sh");
    let strace =
        r#"umask 0; exec strace -f -y -qq -e 'trace=/open|creat|mkdir|chmod|chown' -o "$0" "$@""#;
    traced
        .args(["-c", strace])
        .arg(&log)
        .arg(saltern.get_program())
        .args(saltern.get_args());
    Answer::of(traced.args(["--out=json", "--retcode-passthrough", "state.apply", "main"]))?
        .ok()?;

    let (mut made, mut given_away) = (0, HashSet::new());
    for line in std::fs::read_to_string(log)?
        .lines()
        // When another thread interrupts a call, its arguments are in the first of its two lines.
        .filter(|line| line.contains("/mode-") && !line.contains(" resumed>"))
    {
        let (call, arguments) = line.split_once('(').context("strace names each call")?;
        // With -y, a descriptor is followed by its path.
        let subject = arguments.split([',', '<']).nth(1).unwrap_or_default();
        let creates = arguments.contains("O_CREAT")
            || arguments.contains("O_TMPFILE")
            || call.contains("mkdir");
        if call.contains("chown") {
            given_away.insert(subject.to_owned());
        } else if creates || call.contains("chmod") {
            let mode = octal(arguments.rsplit_once(", 0").context("a mode comes last")?.1)?;
            let last = octal(
                line.split_once("/mode-")
                    .context("the line has a folder")?
                    .1,
            )?;
            let is_folder = mode & 0o100 != 0;
            let allowed = if is_folder {
                last | (last & 0o444) >> 2
            } else {
                last
            };
            ensure!(mode & !allowed == 0, "wider than {allowed:o}: {line}");
            ensure!(
                mode & 0o070 == 0 || given_away.contains(subject),
                "open to the wrong group: {line}"
            );
            made += usize::from(creates && !is_folder);
        }
    }
    let files = minion.sh("find . -type f -printf '%m %p\\n'")?;
    ensure!(
        made >= files.lines().count(),
        "the trace shows only {made} of these being made:\n{files}"
    );
    let is_right = |line: &str| {
        line.split_once(' ')
            .is_some_and(|(mode, path)| path.contains(&format!("/mode-{mode}/")))
    };
    ensure!(
        files.lines().count() == 20 && files.lines().all(is_right),
        "wrong files or modes:\n{files}"
    );
    Ok(())
}

/// The octal number that `text` starts with.
fn octal(text: &str) -> Result<u32> {
    let digits = text
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap_or_default();
    Ok(u32::from_str_radix(digits, 8)?)
}

fn a_large_file_is_read_again_only_once_it_changes() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("large", vec![b'x'; 4 << 20])?;
    let copy = minion.root().join("copy").display().to_string();
    let sls = format!("{copy}: {{file.managed: [source: salt://large]}}");
    let reads = |words: &[&str]| -> Result<usize> {
        let (saltern, log) = (minion.command(Program::Saltern), minion.path("strace.log"));
        let mut traced = minion.program("strace");
        traced
            .args(["-f", "-y", "-qq", "-e", "trace=pread64", "-o"])
            .arg(&log);
        Answer::of(
            traced
                .arg(saltern.get_program())
                .args(saltern.get_args())
                .args(words),
        )?
        .ok()?;
        Ok(std::fs::read_to_string(log)?.matches(&copy).count())
    };
    let (apply, hash) = (["state.apply", "main"], ["file.get_hash", &copy]);

    minion.apply(&sls)?.ok()?;
    // Nothing is kept about a file that has only just changed.
    minion.sh("sleep 2")?;
    for words in [apply, hash] {
        assert!(reads(&words)? > 0);
        assert_eq!(reads(&words)?, 0);
    }

    // The size, the inode and the mtime stay.
    minion.sh(
        "touch -r copy time; printf y | dd of=copy conv=notrunc; touch -r time copy; sleep 2",
    )?;
    let digest = minion.sh("sha256sum <copy")?;
    assert_eq!(*minion.call(&hash)?.ok()?, digest[..64]);
    minion.apply(&sls)?.ok()?;
    minion.sh("cmp copy \"$STATES/large\"").map(drop)
}
