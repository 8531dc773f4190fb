//! Whatever a file holds, and however much, an edit keeps the rest and a digest is true.

use std::fs;

use anyhow::{Context, ensure};
use libtest_mimic::Trial;

use crate::support::{Minion, Program, Result, digest, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        no_encoding_is_guessed,
        a_merge_takes_no_stray_byte_for_text,
        a_large_file_is_edited,
        a_large_file_keeps_its_mark_and_line_ends,
        a_store_through_a_mapping_changes_the_digest: [Tool("python3")],
    ]
}

fn no_encoding_is_guessed() -> Result<()> {
    let minion = Minion::new()?;
    let path = minion.managed("file");
    let edits: [(&[&str], &str); 5] = [
        (&["file.append", &path, "größe ©"], "a = 1\ngröße ©\n"),
        (&["file.replace", &path, "a = 1", "a = é"], "a = é\n"),
        (
            &["file.line", &path, "é", "match=a = 1", "mode=replace"],
            "é\n",
        ),
        (
            &[
                "state.single",
                "file.keyvalue",
                &path,
                "key=a",
                "value=é",
                "separator=' = '",
            ],
            "a = é\n",
        ),
        (&["ini.set_option", &path, "{a: é}"], "a = é\n"),
    ];
    // Latin-1, KOI8-R, Shift JIS, and the character that stands for a stray byte in the module.
    let comments: [&[u8]; 4] = [
        b"caf\xe9",
        b"\xcd\xc9\xd2",
        b"\x93\x8c\x8b\x9e",
        "\u{10ffe9}".as_bytes(),
    ];
    for (comment, (call, new)) in comments.iter().flat_map(|it| edits.map(|edit| (it, edit))) {
        let with_comment = |rest: &str| [b"# ", *comment, b"\n", rest.as_bytes()].concat();
        fs::write(&path, with_comment("a = 1\n"))?;
        minion.call(call)?.ok()?;
        assert_eq!(fs::read(&path)?, with_comment(new), "{call:?}");
    }
    fs::write(&path, b"caf\xe9\n")?;
    let given = ["file.replace", &path, "é", "è", "encoding=latin-1"];
    minion.call(&given)?.ok()?;
    assert_eq!(fs::read(&path)?, b"caf\xe8\n");
    Ok(())
}

fn a_merge_takes_no_stray_byte_for_text() -> Result<()> {
    let minion = Minion::new()?;
    let path = minion.managed("file");
    fs::write(&path, b"a: caf\xe9\n")?;
    let merge = [
        "state.single",
        "file.serialize",
        &path,
        "dataset={b: 1}",
        "merge_if_exists=True",
    ];
    let refused = minion.call(&merge)?;
    ensure!(
        refused.code != 0 && refused.stdout.contains("Give its encoding"),
        "{refused}"
    );
    minion
        .call(&[&merge[..], &["encoding=latin-1"]].concat())?
        .ok()?;
    assert_eq!(fs::read(&path)?, b"a: caf\xe9\nb: 1\n");
    Ok(())
}

/// It has 50 MB, which is more bytes than `regex_backtracking` has steps.
fn a_large_file_is_edited() -> Result<()> {
    let minion = Minion::new()?;
    let (path, filler) = (
        minion.managed("file"),
        ("x".repeat(9_999) + "\n").repeat(5_000),
    );
    fs::write(&path, format!("{filler}a=1\nb=1\nc=1\nd=1\n"))?;
    let answer = minion.apply(
        r"{% for function, arguments in [
  ('append', 'text: last'),
  ('prepend', 'text: first'),
  ('replace', 'pattern: (?<!x)a=1, repl: a=2, backup: false'),
  ('line', 'content: b=2, match: ^b=, mode: replace'),
  ('keyvalue', 'key: c, value: 2'),
  ('comment', 'regex: ^d=, backup: false'),
  ('blockreplace', 'marker_start: from, marker_end: to, content: z, append_if_not_found: true, backup: false'),
] %}
{{ function }}:
  file.{{ function }}: [name: {{ pillar.root }}/file, {{ arguments }}]
{% endfor %}",
    )?;
    answer.ok()?;
    let wanted = format!("first\n{filler}a=2\nb=2\nc=2\n#d=1\nlast\nfrom\nz\nto\n");
    ensure!(fs::read_to_string(&path)? == wanted, "{answer}");
    for (function, what) in [("file.search", "^last$"), ("file.contains", "last")] {
        assert_eq!(minion.call(&[function, &path, what])?.ok()?, true);
    }
    Ok(())
}

fn a_large_file_keeps_its_mark_and_line_ends() -> Result<()> {
    let minion = Minion::new()?;
    let (path, filler) = (
        minion.managed("file"),
        ("x".repeat(998) + "\r\n").repeat(50_000),
    );
    let with = |line: &str| {
        [
            "\u{feff}".as_bytes(),
            filler.as_bytes(),
            b"\xe9\r\n",
            line.as_bytes(),
        ]
        .concat()
    };
    fs::write(&path, with("a=1\r\n"))?;
    let edit = ["state.single", "file.keyvalue", &path, "key=a", "value=2"];
    minion.call(&edit)?.ok()?;
    ensure!(fs::read(&path)? == with("a=2\r\n"), "it has other bytes");
    Ok(())
}

/// On a disk, a mapping that is there already moves no timestamp. In memory, not even a new one does.
fn a_store_through_a_mapping_changes_the_digest() -> Result<()> {
    const STORE: &str = "
import mmap, subprocess, sys, time
on_disk, in_memory, *call = sys.argv[1:]
def mapped(path):
    with open(path, 'r+b') as file:
        return mmap.mmap(file.fileno(), 0)
view = mapped(on_disk)
view[0] = 0
time.sleep(2.1)
for path in on_disk, in_memory:
    subprocess.run([*call, 'file.get_hash', path], check=True)
view[0] = 1
view = mapped(in_memory)
view[0] = view[0] + 1
";
    let minion = Minion::new()?;
    let memory = tempfile::tempdir_in("/dev/shm").context("cannot use /dev/shm")?;
    let paths = [
        minion.managed("index"),
        format!("{}/index", memory.path().display()),
    ];
    for path in &paths {
        fs::write(path, vec![0; 2 << 20])?;
    }
    let saltern = minion.command(Program::Saltern);
    let mut python = minion.program("python3");
    python.args(["-c", STORE]).args(&paths);
    run(python.arg(saltern.get_program()).args(saltern.get_args()))?;
    for path in &paths {
        let real = digest(fs::read(path)?);
        assert_eq!(
            minion.call(&["file.get_hash", path])?.ok()?,
            &real,
            "{path}"
        );
    }
    Ok(())
}
