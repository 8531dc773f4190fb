//! On a failing machine, a state fails with the cause, and the old file stays.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread;

use anyhow::ensure;
use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process};

use super::apply_under;
use crate::support::{Answer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_disk_that_refuses_keeps_the_old_file: [Root, Tool("unshare"), Tool("chattr")],
        a_file_that_cannot_be_saved_for_undo_stays: [Root, Tool("strace")],
        a_bind_mounted_file_is_written_in_place: [Root, Tool("unshare")],
        a_write_in_place_drops_an_acl_that_a_rule_bars: [Root, Tool("unshare"), Tool("setfacl")],
        the_next_run_completes_a_killed_write_in_place: [Root, Tool("unshare"), Tool("strace")],
        a_lack_of_descriptors_keeps_the_old_file: [Tool("prlimit")],
        a_server_that_stalls_or_cuts_off_keeps_the_old_file,
        the_next_run_clears_the_script_of_a_killed_one,
        a_second_signal_still_shows_the_results_so_far,
        a_damaged_code_cache_is_rebuilt,
    ]
}

const NEW_SIZE: usize = 200_000;

/// Replaces `disk/file`, on a file system of its own in a private mount namespace, after `trouble`.
/// Standard error ends with the names in `disk`, and the file's size.
fn replace_despite(trouble: &str) -> Result<Answer> {
    let minion = Minion::new()?;
    minion.file("new", "x".repeat(NEW_SIZE))?;
    let states = "file: {file.managed: [name: {{ pillar.root }}/disk/file, source: 'salt://new']}";
    minion.file("main.sls", states)?;
    let script = format!(
        r#"mkdir disk ../run; mount -t tmpfs -o size=1m none disk; echo old > disk/file; {trouble}
        "$@" || code=$?; echo $(ls -A disk) $(wc -c < disk/file) >&2; exit ${{code:-0}}"#
    );
    with_own_mounts(&minion, &script)
}

/// Runs a script in a private mount namespace. Its arguments are the command that applies `main.sls`.
pub fn with_own_mounts(minion: &Minion, script: &str) -> Result<Answer> {
    let arguments = [
        "--mount",
        "--propagation=private",
        "sh",
        "-ec",
        script,
        "sh",
    ];
    Answer::of(&mut apply_under(minion, "unshare", &arguments))
}

fn a_disk_that_refuses_keeps_the_old_file() -> Result<()> {
    let (full, forbidden) = ("No space left on device", "Operation not permitted");
    for (trouble, cause) in [
        ("mount -o remount,size=64k disk", full),
        (
            "mount -o remount,size=64k disk; mount --bind disk/file disk/file",
            full,
        ),
        (
            "mv disk/file .; mkdir small; mount -t tmpfs -o size=64k none small; mv file small
             touch disk/file; mount --bind small/file disk/file",
            full,
        ),
        ("mount -o remount,ro disk", "Read-only file system"),
        ("chattr +i disk/file", forbidden),
        ("chattr +i disk", forbidden),
        ("chattr +a disk", forbidden),
    ] {
        let answer = replace_despite(trouble)?;
        let comment = answer.state("file")?["comment"].to_string();
        ensure!(
            answer.code != 0
                && comment.contains(cause)
                && answer.stderr.lines().last() == Some("file 4"),
            "{trouble}: {answer}"
        );
    }
    Ok(())
}

fn a_file_that_cannot_be_saved_for_undo_stays() -> Result<()> {
    let minion = Minion::new()?;
    let path = minion.root().join("file");
    fs::write(&path, "old")?;
    minion.file(
        "main.sls",
        "file: {file.absent: [name: {{ pillar.root }}/file]}",
    )?;
    let only = format!("--trace-path={}", path.display());
    let arguments = ["-f", "-o/dev/null", &only, "--inject=read:error=EIO"];
    let answer = Answer::of(&mut apply_under(&minion, "strace", &arguments))?;
    let comment = answer.state("file")?["comment"].to_string();
    ensure!(
        comment.contains("Input/output error") && path.exists(),
        "{answer}"
    );
    Ok(())
}

fn a_bind_mounted_file_is_written_in_place() -> Result<()> {
    let mount = "echo old > outside; mount --bind outside disk/file";
    for trouble in [mount, &format!("{mount}; mount -o remount,ro disk")] {
        let answer = replace_despite(trouble)?;
        answer.ok()?;
        assert_eq!(answer.stderr, format!("file {NEW_SIZE}\n"));
    }
    Ok(())
}

fn the_next_run_completes_a_killed_write_in_place() -> Result<()> {
    for (meanwhile, expected) in [
        ("", "644 new\n"),
        ("echo edited > file", "600 edited\n"),
        (
            "mkdir ../conf/minion.d; echo test: true > ../conf/minion.d/dry.conf",
            "600 new\nand long\n",
        ),
    ] {
        let minion = Minion::new()?;
        let states = "{{ pillar.root }}/file: {file.managed: [contents: new, mode: 644]}";
        minion.file("main.sls", states)?;
        let script = format!(
            r#"umask 077; echo old and long > file; mount --bind file file
            strace -qqo /dev/null -P "$PWD/file" --inject=ftruncate:signal=KILL "$@" >&2 || true
            grep -q ^new file; grep -q long file; echo 'other: test.nop' > "$STATES/main.sls"
            {meanwhile}
            exec "$@""#
        );
        with_own_mounts(&minion, &script)?.ok()?;
        assert_eq!(minion.sh("stat --printf '%a ' file; cat file")?, expected);
    }
    Ok(())
}

fn a_write_in_place_drops_an_acl_that_a_rule_bars() -> Result<()> {
    let minion = Minion::new()?;
    let root = minion.root();
    minion.policy(&format!(
        "rules: [{{paths: ['{}/*'], max_mode: '0640'}}]",
        root.display()
    ))?;
    minion.file(
        "main.sls",
        "{{ pillar.root }}/file: {file.managed: [contents: new]}",
    )?;
    minion.sh("echo old > file; chmod 640 file; setfacl -m user:nobody:r file")?;
    with_own_mounts(&minion, r#"mount --bind file file; exec "$@""#)?.ok()?;
    assert_eq!(minion.sh("getfacl --skip-base file; cat file")?, "new\n");
    Ok(())
}

fn a_second_signal_still_shows_the_results_so_far() -> Result<()> {
    let (minion, server) = (Minion::new()?, TcpListener::bind("127.0.0.1:0")?);
    let states = format!(
        "done: test.succeed_with_changes
stalled: {{file.managed: [name: {{{{ pillar.root }}}}/a, source: 'http://{}/a', skip_verify: true]}}",
        server.local_addr()?
    );
    minion.file("main.sls", states)?;
    let mut command = minion.command(Program::Saltern);
    command.args(["--out=json", "state.apply", "main"]);
    let run = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _connection = server.accept()?;
    for signal in [Signal::INT, Signal::TERM] {
        kill_process(Pid::from_child(&run), signal)?;
    }
    let output = run.wait_with_output()?;
    let results: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!(
        results["local"]["test_|-done_|-done_|-succeed_with_changes"]["result"],
        true
    );
    let said = String::from_utf8(output.stderr)?;
    ensure!(
        !output.status.success() && said.contains("before the state stalled had ended"),
        said
    );
    Ok(())
}

fn a_lack_of_descriptors_keeps_the_old_file() -> Result<()> {
    let minion = Minion::new()?;
    let states = "{{ pillar.root }}/file: {file.append: [text: new]}";
    minion.file("main.sls", states)?;
    minion.sh("echo old > file")?;
    for most in 4..64 {
        let limit = format!("--nofile={most}");
        let answer = Answer::of(&mut apply_under(&minion, "prlimit", &[&limit]))?;
        let left = minion.sh("ls -A; cat file")?;
        if answer.code == 0 {
            ensure!(most > 4 && left == "file\nold\nnew\n", "{limit}: {left}");
            return Ok(());
        }
        let is_named = answer.to_string().contains("Too many open files");
        ensure!(is_named && left == "file\nold\n", "{limit}: {left}{answer}");
    }
    anyhow::bail!("64 descriptors are not enough")
}

fn a_damaged_code_cache_is_rebuilt() -> Result<()> {
    let minion = Minion::new()?;
    let digest = minion.install_guest("rogue")?;
    minion.config(&format!(
        "module_dirs: [{}]",
        minion.path("modules").display()
    ))?;
    minion.policy(&format!("modules: {{rogue: {{digest: '{digest}'}}}}"))?;
    let states = "{{ pillar.root }}/file: {rogue.narrow: [steps: spin 1]}";
    minion.apply(states)?.ok()?;
    let path = minion
        .root()
        .join(minion.sh("find ../run -path '*/code/*'")?.trim());
    let sound = fs::read(&path)?;
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..10]] {
        fs::write(&path, damaged)?;
        minion.apply(states)?.ok()?;
        ensure!(fs::read(&path)? == sound, "the code was not compiled again");
    }
    Ok(())
}

fn the_next_run_clears_the_script_of_a_killed_one() -> Result<()> {
    let minion = Minion::new()?;
    let states = "a: {cmd.script: [source: 'salt://script', cwd: {{ pillar.root }}]}";
    minion.file("main.sls", states)?;
    minion.file("script", "#!/bin/sh\nkill -KILL $(cat ../pid)\n")?;
    let notes_pid = ["-c", r#"echo $$ > ../pid; exec "$@""#, "sh"];
    apply_under(&minion, "sh", &notes_pid).output()?;
    assert!(minion.sh("ls -A")?.starts_with(".saltern-script-"));
    minion.apply("other: test.nop")?.ok()?;
    assert_eq!(minion.sh("ls -A")?, "");
    Ok(())
}

fn a_server_that_stalls_or_cuts_off_keeps_the_old_file() -> Result<()> {
    let short = "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf";
    let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n";
    for (reply, stalls, cause) in [
        ("", true, "timeout"),
        (short, true, "timeout"),
        ("", false, "disconnected"),
        (short, false, "disconnected"),
        (chunked, false, "disconnected"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                lines.take_while(|line| !line.is_empty()).for_each(drop);
                if client.write_all(reply.as_bytes()).is_ok() && stalls {
                    let _ = client.read_to_end(&mut Vec::new());
                }
            }
        });
        let minion = Minion::new()?;
        if stalls {
            minion.config("http_request_timeout: 0.5")?;
        }
        minion.sh("echo old > file")?;
        let answer = minion.apply(&format!(
            "{{{{ pillar.root }}}}/file:
               file.managed: [source: 'http://{address}/file', skip_verify: true]"
        ))?;
        ensure!(
            answer.code != 0 && answer.stdout.contains(cause),
            "{reply:?}: {answer}"
        );
        let left = minion.sh("ls -A; cat file; find ../run -path '*/extrn_files/*' -type f")?;
        assert_eq!(left, "file\nold\n");
    }
    Ok(())
}
