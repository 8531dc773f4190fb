//! The ways in, and how the binary gets there.

use libtest_mimic::Trial;
use serde_json::json;

use super::rig::{Desk, PASSWORD, answer};
use crate::support::{Program, Result, digest, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![every_way_in_works: [Debian, Tool("ssh")]]
}

/// Makes each login print on both streams, and end with half a line.
const NOISE: &str = r#"
    for home in /root /home/*; do
        printf '%s\n' 'echo Welcome; echo mail >&2; printf "\377no newline"' >$home/.bashrc
    done
    echo 'Defaults:admin requiretty' >/etc/sudoers.d/tty
"#;

fn every_way_in_works() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    target.sh(NOISE)?;
    target.sh("! command -v python3")?;
    let old = format!("/var/cache/saltern-ssh/{}", digest("an old release"));
    target.sh(&format!(
        "umask 077; mkdir -p {old}; touch {old}/saltern; rm /usr/lib/*/libssl.so.3"
    ))?;

    // The first contact sends the binary and the library that it lacks, and clears the old one.
    desk.roster(json!({"root": target.entry("root", json!({}))}))?;
    let first = desk.ssh(&[
        "-l",
        "info",
        "root",
        "cmd.run",
        "echo ${LD_LIBRARY_PATH-none}",
    ])?;
    assert_eq!(first.ok()?["root"], "none");
    assert!(first.stderr.contains("Sending"), "{first}");
    let own = digest(std::fs::read(Program::Saltern.path())?);
    let kept = target.sh("cd /var/cache/saltern-ssh; find . -printf '%p %m %u\n' | sort")?;
    let names =
        ["", "/lib", "/lib/libssl.so.3", "/saltern"].map(|it| format!("./{own}{it} 700 root\n"));
    assert_eq!(kept, format!(". 700 root\n{}", names.concat()));

    let [key, locked, socket] =
        ["key", "locked", "agent"].map(|it| desk.path(&format!("home/{it}")));
    std::fs::copy(&key, &locked)?;
    run(desk
        .program("ssh-keygen")
        .args(["-qp", "-a1", "-N", "a phrase", "-f"])
        .arg(&locked))?;
    let (port, shown) = (target.port, key.display());
    desk.ssh_config(&format!(
        "Host bastion\nHostName 127.0.0.1\nPort {port}\nUser plain\nIdentityFile {shown}\n\
         Host inner\nHostName 127.0.0.1\nProxyJump bastion"
    ))?;
    let look = "LocalCommand=cat /proc/$PPID/cmdline /proc/$PPID/environ >home/seen";
    desk.roster(json!({
        "key": target.entry("root", json!({})),
        "phrase": target.entry("root", json!({"priv": locked, "priv_passwd": "a phrase"})),
        "sudo": target.entry("admin", json!({"tty": true})),
        "password": target.entry("ops", json!({"ssh_options": ["PermitLocalCommand=yes", look]})),
        "password-tty": target.entry("ops", json!({"tty": true})),
        "jump": target.entry("ops", json!({"host": "inner"})),
    }))?;
    let command = "id -un; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | grep -ac c0rr[e]ct || true";
    let all = desk.ssh(&["-l", "debug", "*", "cmd.run", command])?;
    for id in ["key", "phrase", "sudo", "password", "password-tty", "jump"] {
        assert_eq!(all.ok()?[id], "root\n0", "{id}: {all}");
    }
    assert!(
        !all.stderr.contains(PASSWORD) && !all.stderr.contains("Sending"),
        "{all}"
    );
    let seen = String::from_utf8_lossy(&std::fs::read(desk.path("home/seen"))?).into_owned();
    assert!(seen.contains("SSH_ASKPASS=") && !seen.contains(PASSWORD));

    // A user who is not root has a folder of its own, and here the bytes pass through a terminal.
    desk.roster(json!({
        "other": target.entry("admin", json!({"sudo_user": "plain", "tty": true, "cmd_umask": "027"})),
        "agent": target.entry("plain", json!({"priv": "agent-forwarding"})),
    }))?;
    let other = desk.ssh(&["other", "cmd.run", "id -un; umask"])?;
    assert_eq!(other.ok()?["other"], "plain\n0027");
    target.sh(&format!(
        "test -x /home/plain/.cache/saltern-ssh/{own}/saltern"
    ))?;
    let mut agent = desk.program("ssh-agent");
    // It ends with the command that it is given.
    agent.arg("-a").arg(socket);
    agent
        .args(["sh", "-c", r#"ssh-add -q "$0" && exec "$@""#])
        .arg(key);
    agent
        .arg(Program::Saltern.path())
        .args(desk.command().get_args());
    let by_agent =
        answer(agent.args(["--out=json", "--static", "-w", "agent", "cmd.run", "id -un"]))?;
    assert_eq!(by_agent.ok()?["agent"], "plain");
    target.sh("test ! -e /home/plain/.cache/saltern-ssh")?;

    // A copy that no longer starts is sent again.
    target.sh(&format!(
        "truncate -s 9999 /var/cache/saltern-ssh/{own}/saltern; mv /usr/bin/gzip /"
    ))?;
    desk.roster(json!({"root": target.entry("root", json!({}))}))?;
    assert_eq!(desk.ssh(&["root", "test.ping"])?.ok()?["root"], true);
    Ok(())
}
