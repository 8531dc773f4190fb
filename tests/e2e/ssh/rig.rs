//! A [`Target`] is sshd on loopback, in a root that has no Python. A [`Desk`] is the operator's side.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Answer, Debian, Program, Result, run, write};

/// The password of the user `ops`.
pub const PASSWORD: &str = "c0rrect h'orse $taple";

/// Makes the users, and starts sshd. `$1` is the port, `$2` the desk's key, and `$3` the password.
const SETUP: &str = r#"
    for user in admin ops plain; do useradd -m -p '*' -s /bin/bash $user; done
    printf 'ops:%s\n' "$3" | chpasswd
    printf 'admin ALL=(ALL) NOPASSWD: ALL\nops ALL=(ALL) ALL\n' >/etc/sudoers.d/test
    for home in /root /home/admin /home/plain; do
        mkdir -p $home/.ssh
        echo "$2" >$home/.ssh/authorized_keys
        chown -R --reference=$home $home/.ssh
    done
    echo '127.0.1.1 web01' >>/etc/hosts
    # It would end each session, since the root's /proc is read-only.
    sed -i /pam_loginuid/d /etc/pam.d/sshd
    rm /etc/ssh/ssh_host_*
    ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
    printf 'ListenAddress 127.0.0.1:%s\nHostKey /etc/ssh/ssh_host_ed25519_key\nMaxStartups 200\n' "$1" \
        >/etc/ssh/sshd_config.d/test.conf
    mkdir -p /run/sshd
    /usr/sbin/sshd -E /var/log/sshd.log
"#;

/// A machine that has sshd and sudo. Its users are:
///
/// | User | Logs in with | sudo |
/// |---|---|---|
/// | `root` | The desk's key | |
/// | `admin` | The desk's key | With no password |
/// | `ops` | [`PASSWORD`] | With that password |
/// | `plain` | The desk's key | No |
pub struct Target {
    /// Its root.
    pub root: Debian,
    /// Where it listens, on 127.0.0.1.
    pub port: u16,
}

impl Target {
    /// Runs a script there, as root and not through sshd. Each of its commands must succeed.
    pub fn sh(&self, script: &str) -> Result<String> {
        self.root.sh(script)
    }

    /// Waits until a script succeeds there.
    pub fn until(&self, script: &str) -> Result<()> {
        let start = Instant::now();
        while self.sh(script).is_err() {
            ensure!(start.elapsed().as_secs() < 120, "never true: {script}");
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Its entry in a roster, for `user`, with `more` laid over that. `admin` and `ops` use sudo.
    pub fn entry(&self, user: &str, more: Value) -> Value {
        let mut entry = json!({"host": "127.0.0.1", "port": self.port, "user": user});
        if matches!(user, "admin" | "ops") {
            entry["sudo"] = true.into();
        }
        if user == "ops" {
            entry["passwd"] = PASSWORD.into();
        }
        for (key, value) in more.as_object().into_iter().flatten() {
            entry[key] = value.clone();
        }
        entry
    }
}

/// A controller in a scratch folder, which holds `conf/`, `states/`, `pillar/`, `run/` (the `root_dir`), and
/// `home/` with `key`, `known_hosts` and `ssh_config`. It reads nothing of the real user's `~/.ssh`.
pub struct Desk(TempDir);

impl Desk {
    /// One with an empty roster.
    pub fn new() -> Result<Self> {
        let desk = Self(TempDir::with_prefix("saltern-test-")?);
        let [key, known_hosts] = ["home/key", "home/known_hosts"].map(|it| desk.path(it));
        write(&known_hosts, "")?;
        run(Command::new("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f"])
            .arg(&key))?;
        desk.ssh_config("")?;
        let master = json!({
            "root_dir": desk.path("run"),
            "file_roots": {"base": [desk.path("states")]},
            "pillar_roots": {"base": [desk.path("pillar")]},
            "ssh_priv": key,
            "known_hosts_file": known_hosts,
            "ssh_config_file": desk.path("home/ssh_config"),
        });
        desk.write("conf/master", master.to_string())?;
        desk.roster(json!({}))?;
        for name in ["states", "pillar"] {
            fs::create_dir(desk.path(name))?;
        }
        Ok(desk)
    }

    /// Starts a target that also has `packages`, trusts this desk's key, and is in its `known_hosts`.
    pub fn target(&self, packages: &[&str]) -> Result<Target> {
        let root = Debian::bare(&[&["openssh-server", "procps", "sudo"], packages].concat())?;
        let target = Target {
            root,
            port: free_port()?,
        };
        let key = fs::read_to_string(self.path("home/key.pub"))?;
        let mut setup = target.root.command(Path::new("/"), "sh");
        run(setup.args([
            "-ec",
            SETUP,
            "setup",
            &target.port.to_string(),
            key.trim(),
            PASSWORD,
        ]))?;
        target.until("test -s /run/sshd.pid")?;
        let host_key = target.sh("cat /etc/ssh/ssh_host_ed25519_key.pub")?;
        let known = fs::read_to_string(self.path("home/known_hosts"))?;
        self.write(
            "home/known_hosts",
            format!("{known}[127.0.0.1]:{} {host_key}", target.port),
        )?;
        Ok(target)
    }

    /// A path in its folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Writes a file in its folder.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        write(&self.path(path), contents)
    }

    /// Sets the roster.
    pub fn roster(&self, entries: Value) -> Result<()> {
        self.write("conf/roster", entries.to_string())
    }

    /// Sets the master's options that are added to, or replace, the usual ones.
    pub fn config(&self, yaml: &str) -> Result<()> {
        self.write("conf/master.d/test.conf", yaml)
    }

    /// Sets what `ssh` reads in place of `~/.ssh/config`, before the usual lines.
    pub fn ssh_config(&self, text: &str) -> Result<()> {
        let home = self.path("home");
        let home = home.display();
        let usual =
            format!("Host *\nIdentityFile {home}/none\nUserKnownHostsFile {home}/known_hosts");
        self.write("home/ssh_config", format!("{text}\n{usual}\n"))
    }

    /// Any program, run in its folder with its `HOME`, and with no agent.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.0.path())
            .env("HOME", self.path("home"))
            .env_remove("SSH_AUTH_SOCK")
            .stdin(Stdio::null());
        command
    }

    /// `saltern ssh` with its config.
    pub fn command(&self) -> Command {
        let mut command = self.program(Program::Saltern.path());
        command.args(["ssh", "-c"]).arg(self.path("conf"));
        command
    }

    /// Runs `saltern ssh`. The answer's value has what each target gave, by its id.
    pub fn ssh(&self, arguments: &[&str]) -> Result<Answer> {
        answer(
            self.command()
                .args(["--out=json", "--static"])
                .args(arguments),
        )
    }
}

/// The answer of a `command` that prints one JSON object, which is its value.
pub fn answer(command: &mut Command) -> Result<Answer> {
    let mut answer = Answer::of(command)?;
    answer.value = serde_json::from_str(&answer.stdout).unwrap_or_default();
    Ok(answer)
}

/// A port of 127.0.0.1 on which nothing listens.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
