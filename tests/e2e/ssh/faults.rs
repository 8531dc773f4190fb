//! What goes wrong on one target is that target's error, and leaves it whole.

use std::process::{Child, Stdio};

use libtest_mimic::Trial;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;

use super::rig::{Desk, free_port};
use crate::support::{Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_fault_is_one_targets: [Debian, Tool("ssh")],
        a_job_stops_and_leaves_no_torn_file: [Debian, Tool("ssh")],
    ]
}

/// Folders that are unfit, programs that tell of another machine, and a user whose login hangs.
const TRAPS: &str = r#"
    mkdir /small /arm /old
    mount -t tmpfs -o size=1m,mode=755 tmpfs /small
    mkdir -p /home/admin/thin /srv/linked
    chown admin /home/admin/thin
    ln -s /root /srv/linked/saltern-ssh
    printf '#!/bin/sh\n[ $1 = -s ] && echo Linux || echo m68k\n' >/arm/uname
    printf '#!/bin/sh\necho glibc 2.17\n' >/old/getconf
    chmod +x /arm/uname /old/getconf
    useradd -m -p '*' -s /bin/bash slow
    cp -r /root/.ssh /home/slow && chown -R slow /home/slow
    echo 'sleep 600' >/home/slow/.bashrc
    cp -r /root/.ssh /home/ops && chown -R ops /home/ops
"#;

fn each_fault_is_one_targets() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    target.sh(TRAPS)?;
    let known = std::fs::read_to_string(desk.path("home/known_hosts"))?;
    let another = std::fs::read_to_string(desk.path("home/key.pub"))?;
    desk.write("home/known_hosts", format!("{known}moved {another}"))?;
    let port = target.port;
    desk.ssh_config(&format!(
        "Host stranger\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias new"
    ))?;
    let root = |more| target.entry("root", more);
    let elsewhere =
        |folder: &str| root(json!({"thin_dir": folder, "set_path": format!("{folder}:$PATH")}));
    let faults = [
        (
            "changed",
            root(json!({"ssh_options": ["HostKeyAlias=moved"]})),
            "host key has changed",
        ),
        (
            "unknown",
            root(json!({"ssh_options": ["HostKeyAlias=new"]})),
            "host key is not known",
        ),
        (
            "jump",
            root(json!({"ssh_options": ["ProxyJump=stranger"]})),
            "jump host's key is not known",
        ),
        (
            "password",
            root(json!({"user": "nobody", "passwd": "wrong"})),
            "login was refused",
        ),
        (
            "sudo-password",
            target.entry("ops", json!({"passwd": "wrong"})),
            "did not take the roster's passwd",
        ),
        (
            "sudo-asks",
            root(json!({"user": "ops", "sudo": true})),
            "Give the roster a passwd",
        ),
        (
            "dead",
            root(json!({"port": free_port()?})),
            "Connection refused",
        ),
        (
            "hung",
            root(json!({"user": "slow", "timeout": 5})),
            "has not answered in 8 seconds",
        ),
        ("full", elsewhere("/small"), "disk has no room"),
        (
            "open",
            target.entry("admin", json!({"thin_dir": "/home/admin/thin"})),
            "another user can write to /home/admin",
        ),
        ("linked", elsewhere("/srv/linked"), "is a link"),
        ("processor", elsewhere("/arm"), "it is Linux on m68k"),
        ("libc", elsewhere("/old"), "needs glibc 2."),
    ];
    let mut roster = Value::from_iter(faults.iter().map(|(id, entry, _)| (*id, entry.clone())));
    roster["well"] = root(json!({}));
    desk.roster(roster)?;
    let all = desk.ssh(&["*", "test.ping"])?;
    assert!(all.code != 0 && all.value["well"] == true, "{all}");
    for (id, _, sign) in faults {
        assert!(all.value[id].to_string().contains(sign), "{id}: {all}");
    }
    assert_eq!(target.sh("find /small -mindepth 2")?, "");
    Ok(())
}

const STATES: &str = "
/srv/first: {file.managed: [contents: new]}
wait: {cmd.run: [name: 'touch /srv/waiting; sleep 600']}
/srv/last: {file.managed: [contents: new]}
";

fn a_job_stops_and_leaves_no_torn_file() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    desk.roster(json!({"web": target.entry("admin", json!({}))}))?;
    desk.write("states/slow.sls", STATES)?;
    let start = |arguments: &[&str]| {
        target.sh("rm -f /srv/waiting; echo old >/srv/first")?;
        let mut command = desk.command();
        command
            .args(["web", "state.apply"])
            .args(arguments)
            .process_group(0);
        Result::<_>::Ok(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
        )
    };
    let finish = |child: Child| {
        let output = child.wait_with_output()?;
        assert!(!output.status.success());
        target.until("! pgrep -x 'saltern|sleep' && test ! -e /srv/last")?;
        Result::<_>::Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
    };
    let cut = "pkill -KILL -f '^sshd: admin'";

    // Ctrl-C reaches the whole process group. What was done is still shown.
    let child = start(&["slow"])?;
    target.until("test -e /srv/waiting")?;
    kill_process_group(Pid::from_child(&child), Signal::INT)?;
    let shown = finish(child)?;
    assert!(
        shown.contains("interrupted") && shown.contains("File /srv/first updated"),
        "{shown}"
    );

    // With nobody left to tell, an atomic run still rolls back.
    let child = start(&["slow", "atomic=True"])?;
    target.until("test -e /srv/waiting")?;
    target.sh(cut)?;
    let shown = finish(child)?;
    assert!(shown.contains("The connection was lost"), "{shown}");
    assert_eq!(target.sh("cat /srv/first")?, "old\n");

    // The line is cut while a file is on its way: a proxy passes only its first megabytes on.
    desk.write("states/large", vec![b'x'; 8 << 20])?;
    desk.write(
        "states/large.sls",
        "/srv/first: {file.managed: [source: 'salt://large']}",
    )?;
    let relay = "exec 3<>/dev/tcp/$1/$2; cat <&3 & stdbuf -o0 head -c 3000000 >&3; kill $!";
    desk.write("home/relay", relay)?;
    desk.ssh_config(&format!(
        "ProxyCommand bash {} %h %p",
        desk.path("home/relay").display()
    ))?;
    let shown = finish(start(&["large"])?)?;
    assert!(shown.contains("The connection was lost"), "{shown}");
    assert_eq!(
        target.sh("cat /srv/*; find /var/cache/salt -name '*large'")?,
        "old\n"
    );

    desk.ssh_config("")?;
    desk.config("saltern_ssh_time_limit: 3")?;
    let shown = finish(start(&["slow"])?)?;
    assert!(shown.contains("stopped after 3 seconds"), "{shown}");
    Ok(())
}
