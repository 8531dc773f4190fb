//! `saltern call`, as salt-call's users know it.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Answer, Minion, Program, Result, run, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        outputs_are_salts: [Salt],
        outputs_that_salt_dropped_are_salts: [Salt3006],
        failures_exit_as_in_salt: [Salt],
        works_for_a_normal_user_without_a_config,
        works_when_linked_as_salt_call,
        names_a_flag_that_it_does_not_support,
        a_bad_output_option_stops_the_run_before_it_starts,
        writes_and_appends_to_a_private_out_file,
        takes_arguments_from_stdin_and_as_text,
        a_closed_pipe_is_no_error,
        a_signal_stops_the_run_and_reports_it,
        logs_to_stderr_by_level,
        a_terminal_gets_colour_and_progress_but_no_foreign_escapes: [Tool("script")],
    ]
}

const STATES: &str = r#"
clean: test.succeed_without_changes
changed:
  test.succeed_with_changes:
    - names: [one, two]
warned:
  test.configurable_test_state:
    - comment: "two\nlines "
    - warnings:
      - A long-winded warning about a world-readable file, which goes on for more than a line, /and/has/a/path/that/is/much/too/long/for/any/one/line/of/the/output/to/hold in it
      - and another
failed: test.fail_with_changes
"#;

const DATA: &str =
    r#"{b: [1, 2.5, null, true, "two\nlines", [x, []], {k: {}}], a: "é\e[2J", c: ""}"#;

/// Runs many command lines through Salt's own `salt-call`, each in a fork of one warm process.
fn salt_answers(
    minion: &Minion,
    salt: Program,
    lines: &[Vec<String>],
) -> Result<Vec<(i32, String)>> {
    let python = salt.venv().expect("Salt has a venv").join("bin/python");
    let mut command = minion.program(python);
    command.args(["-c", include_str!("command_line.py")]);
    command
        .arg(minion.path("conf"))
        .arg(json!(lines).to_string());
    Ok(serde_json::from_str(&run(&mut command)?)?)
}

/// The output with every time replaced, and the padding that goes with it.
fn timeless(output: &str) -> String {
    let is_time = |word: &str| {
        let digits = word
            .trim_start_matches('[')
            .split('\x1b')
            .next()
            .unwrap_or_default();
        digits.contains('.')
            && digits
                .chars()
                .all(|c| c.is_ascii_digit() || ".:".contains(c))
    };
    let line = |line: &str| {
        if !["Started", " ms", "run time"]
            .iter()
            .any(|mark| line.contains(mark))
        {
            return line.to_owned();
        }
        let words = line.split(' ').map(|word| match word {
            _ if is_time(word) => "TIME",
            "s" => "ms",
            word => word,
        });
        let mut line = words.collect::<Vec<_>>().join(" ");
        while line.contains("  TIME") {
            line = line.replace("  TIME", " TIME");
        }
        line.replace("[ TIME", "TIME")
    };
    output.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Both programs print the same, times aside, and exit alike. `DATA` in a line stands for [`DATA`].
fn agree(minion: &Minion, salt: Program, lines: &[&str]) -> Result<()> {
    minion.file("main.sls", STATES)?;
    let words = |line: &&str| {
        line.split(' ')
            .map(|word| word.replace("DATA", DATA))
            .collect()
    };
    let lines: Vec<Vec<String>> = lines.iter().map(words).collect();
    let mut report = String::new();
    for (line, (code, stdout)) in lines.iter().zip(salt_answers(minion, salt, &lines)?) {
        let ours = Answer::of(minion.command(Program::Saltern).args(line))?;
        let theirs = format!("{}exit code {code}\n", timeless(&stdout));
        let text = format!("{}exit code {}\n", timeless(&ours.stdout), ours.code);
        if theirs != text {
            let diff = similar::TextDiff::from_lines(&theirs, &text);
            let diff = diff.unified_diff().header("Salt", "Saltern").to_string();
            report += &format!("\n{line:?}\n{}{}", diff.replace('\x1b', "\\e"), ours.stderr);
        }
    }
    anyhow::ensure!(report.is_empty(), report);
    Ok(())
}

fn outputs_are_salts() -> Result<()> {
    let minion = Minion::new()?;
    let lines = [
        "state.apply main",
        "state.apply main --force-color test=True",
        "state.apply main --state-output=terse_id --force-color",
        "state.apply main --state-output=mixed --state-verbose=False",
        "state.apply main --state-output=changes --retcode-passthrough",
        "state.apply missing --force-color --retcode-passthrough",
        "test.echo DATA --force-color",
        "test.echo DATA --out=json",
        "test.echo DATA --out=json --out-indent -1",
        "test.echo DATA --out=yaml",
        "test.echo DATA --out=yaml --out-indent=-1",
        "test.echo DATA --out=raw",
        "test.echo one\ntwo --out=txt",
        "test.echo [b,a] --out=key",
        "test.ping --out=highstate",
    ];
    agree(&minion, Program::Salt, &lines)?;
    minion.config("{state_tabular: true, state_output_pct: true, state_output: filter, state_output_terse: 'True'}")?;
    agree(&minion, Program::Salt, &["state.apply main"])
}

fn outputs_that_salt_dropped_are_salts() -> Result<()> {
    let lines = [
        "test.ping --out=quiet",
        "test.echo [a,1] --out=newline_values_only",
    ];
    agree(&Minion::new()?, Program::Salt3006, &lines)
}

fn failures_exit_as_in_salt() -> Result<()> {
    let lines = [
        "test.false",
        "test.retcode 7",
        "test.retcode 7 --retcode-passthrough",
        r#"test.echo {"result":false}"#,
        "nothing.here",
        "--no-such-flag test.ping",
    ];
    agree(&Minion::new()?, Program::Salt, &lines)
}

fn works_for_a_normal_user_without_a_config() -> Result<()> {
    const NOBODY: u32 = 65534;
    let minion = Minion::new()?;
    // The checkout may be where that user cannot go.
    run(Command::new("cp")
        .arg(Program::Saltern.path())
        .arg(minion.path("saltern")))?;
    write(&minion.path("pillar/data.sls"), "word: hello")?;
    let target = minion.root().join("greeting");
    minion.file(
        "main.sls",
        format!(
            "{}:\n  file.managed:\n    - contents_pillar: word",
            target.display()
        ),
    )?;
    let mut command = minion.program(minion.path("saltern"));
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(minion.root(), Some(NOBODY), Some(NOBODY))?;
        command.uid(NOBODY).gid(NOBODY);
    }
    command
        .env_clear()
        .env("HOME", minion.root())
        .args([
            "call",
            "--local",
            "--file-root=../states",
            "--pillar-root=../pillar",
        ])
        .args(["--out=json", "state.apply", "main"]);
    let first = Answer::of(&mut command)?;
    assert_eq!((first.code, &*first.stderr), (0, ""), "{first}");
    assert_eq!(fs::read_to_string(target)?, "hello\n");
    Answer::of(&mut command)?.unchanged()
}

fn works_when_linked_as_salt_call() -> Result<()> {
    let minion = Minion::new()?;
    symlink(Program::Saltern.path(), minion.path("salt-call"))?;
    let script = "SALT_CONFIG_DIR=../conf ../salt-call grains.get id --id=db7 --out=txt";
    assert_eq!(minion.sh(script)?, "local: db7\n");
    Ok(())
}

fn names_a_flag_that_it_does_not_support() -> Result<()> {
    let minion = Minion::new()?;
    for (given, flag) in [("--tgt-type=a", "--tgt-type"), ("-m", "-m")] {
        let answer = minion.call(&[given, "test.ping"])?;
        assert_eq!((answer.code, &*answer.stdout), (64, ""));
        let complaint = format!("does not support salt-call's {flag}:");
        assert!(answer.stderr.contains(&complaint), "{answer}");
    }
    Ok(())
}

fn a_bad_output_option_stops_the_run_before_it_starts() -> Result<()> {
    let minion = Minion::new()?;
    minion.file("main.sls", "{{ pillar.root }}/made: file.directory")?;
    for (flag, named) in [
        ("--out=pony", "pony"),
        ("--state-output=brief", "brief"),
        ("--out-file=missing/out", "missing/out"),
    ] {
        let answer = minion.call(&[flag, "state.apply", "main"])?;
        assert!(
            answer.code != 0 && answer.stderr.contains(named),
            "{answer}"
        );
        assert!(!minion.root().join("made").exists());
    }
    Ok(())
}

fn writes_and_appends_to_a_private_out_file() -> Result<()> {
    let minion = Minion::new()?;
    let echo = |more: &[&str]| {
        let answer =
            minion.call(&[&["--out=txt", "--out-file=out", "test.echo"], more].concat())?;
        assert_eq!((answer.code, &*answer.stdout), (0, ""), "{answer}");
        minion.sh("cat out")
    };
    assert_eq!(echo(&["a long first line"])?, "local: a long first line\n");
    assert_eq!(echo(&["b"])?, "local: b\n");
    assert_eq!(echo(&["c", "--out-file-append"])?, "local: b\nlocal: c\n");
    assert_eq!(minion.root().join("out").metadata()?.mode() & 0o777, 0o640);
    Ok(())
}

fn takes_arguments_from_stdin_and_as_text() -> Result<()> {
    let minion = Minion::new()?;
    write(
        &minion.path("words"),
        "--out=json\r\ntest.echo\r\ntext=[1, 2]\r\n",
    )?;
    let echo = |flags: &[&str]| -> Result<Value> {
        let mut command = minion.command(Program::Saltern);
        command.arg("--args-stdin").args(flags);
        Answer::of(command.stdin(fs::File::open(minion.path("words"))?))?
            .ok()
            .cloned()
    };
    assert_eq!(echo(&[])?, json!([1, 2]));
    assert_eq!(echo(&["--no-parse=name,text"])?, "[1, 2]");
    Ok(())
}

fn a_closed_pipe_is_no_error() -> Result<()> {
    let minion = Minion::new()?;
    let (reader, writer) = std::io::pipe()?;
    drop(reader);
    let mut command = minion.command(Program::Saltern);
    let answer = Answer::of(command.arg("test.ping").stdout(Stdio::from(writer)))?;
    assert_eq!((answer.code, &*answer.stderr), (0, ""));
    Ok(())
}

fn a_signal_stops_the_run_and_reports_it() -> Result<()> {
    let minion = Minion::new()?;
    let states = "
signal:
  cmd.run:
    - name: kill -TERM $PPID; sleep 60
{{ pillar.root }}/later: file.directory
";
    let answer = minion.apply(states)?;
    assert_eq!(answer.code, 143, "{answer}");
    assert_eq!(answer.state("signal")?["result"], false);
    assert!(!minion.root().join("later").exists());
    Ok(())
}

fn logs_to_stderr_by_level() -> Result<()> {
    let minion = Minion::new()?;
    let log = |flags: &[&str]| -> Result<String> {
        let answer = minion.call(&[flags, &["test.ping"]].concat())?;
        assert_eq!(answer.ok()?, true);
        Ok(answer.stderr)
    };
    assert_eq!(log(&[])?, "");
    assert!(log(&["-l", "debug"])?.contains("[DEBUG   ] "));
    minion.config("log_level: debug")?;
    assert!(log(&[])?.contains("[DEBUG   ] "));
    assert_eq!(log(&["--log-level=quiet"])?, "");
    Ok(())
}

fn a_terminal_gets_colour_and_progress_but_no_foreign_escapes() -> Result<()> {
    let minion = Minion::new()?;
    let title = r#""\e]0;title\a""#;
    minion.file("main.sls", format!("{title}:\n  test.succeed_with_changes"))?;
    let on_terminal = |arguments: &str| {
        let saltern = Program::Saltern.path();
        let line = format!("'{}' call -c ../conf {arguments}", saltern.display());
        let mut script = minion.program("script");
        run(script
            .env("TERM", "xterm")
            .args(["-qec", &line, "/dev/null"]))
    };
    let screen = on_terminal("state.apply main")?;
    assert!(
        screen.contains("\x1b[0;36m") && screen.contains(" 0/1 "),
        "{screen:?}"
    );
    for screen in [
        screen,
        on_terminal(&format!("--out=txt test.echo '{title}'"))?,
    ] {
        assert!(
            screen.contains("?]0;title?") && !screen.contains("\x1b]"),
            "{screen:?}"
        );
    }
    let piped = Answer::of(
        minion
            .command(Program::Saltern)
            .args(["state.apply", "main"]),
    )?;
    assert!(
        piped.code == 0 && !piped.to_string().contains('\x1b'),
        "{piped}"
    );
    Ok(())
}
