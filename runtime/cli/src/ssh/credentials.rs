//! The password that `--askpass` asks for, and the keys that `--key-deploy` hands out.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use saltern_config::Config;
use saltern_ssh::{Host, Job};

/// Reads a line from the terminal without showing it, or from standard input where there is none.
pub fn ask_password() -> Result<String> {
    let mut line = String::new();
    match File::options().read(true).write(true).open("/dev/tty") {
        Ok(terminal) => {
            let usual = tcgetattr(&terminal)?;
            let mut silent = usual.clone();
            silent.local_modes.remove(LocalModes::ECHO);
            silent.local_modes.insert(LocalModes::ECHONL);
            tcsetattr(&terminal, OptionalActions::Flush, &silent)?;
            let read = write!(&terminal, "Password: ")
                .and_then(|()| BufReader::new(&terminal).read_line(&mut line));
            tcsetattr(&terminal, OptionalActions::Now, &usual)?;
            read?
        }
        Err(_) => io::stdin().read_line(&mut line)?,
    };
    let password = line.trim_end_matches(['\r', '\n']);
    ensure!(!password.is_empty(), "--askpass was given no password");
    Ok(password.into())
}

/// For each host's id, the job that lets its key log in. A host with no key gets salt-ssh's own.
pub fn key_jobs(config: &Config, hosts: &mut [Host]) -> Result<HashMap<String, Job>> {
    let job = |host: &mut Host| {
        let key = host
            .private_key
            .get_or_insert_with(|| saltern_ssh::usual_key(config));
        if !key.exists() {
            generate(key).with_context(|| format!("cannot make the key {}", key.display()))?;
        }
        let public = key.with_added_extension("pub");
        let line = fs::read_to_string(&public)
            .with_context(|| format!("cannot read {}", public.display()))?;
        Ok((host.id.clone(), Job::DeployKey(line.trim().into())))
    };
    hosts.iter_mut().map(job).collect()
}

/// It is RSA, as the name of salt-ssh's says.
fn generate(key: &Path) -> Result<()> {
    if let Some(folder) = key.parent() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
    }
    let mut keygen = Command::new("ssh-keygen");
    keygen.args(["-q", "-t", "rsa", "-N", "", "-f"]).arg(key);
    let ended = keygen
        .stdin(Stdio::null())
        .output()
        .context("cannot start ssh-keygen")?;
    ensure!(
        ended.status.success(),
        "{}",
        String::from_utf8_lossy(&ended.stderr).trim()
    );
    Ok(())
}
