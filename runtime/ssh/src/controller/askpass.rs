//! Handing `ssh` a password, so that it is on no command line, in no variable and in no file.
//!
//! `ssh` runs this binary as its `SSH_ASKPASS`, which reads the controller's memory file through `/proc`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::Command;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{getpgrp, getppid};

use crate::{Host, Password};

/// Names that file, which holds the password, a zero byte and the passphrase.
const VARIABLE: &str = "SALTERN_ASKPASS";

/// Has `ssh` ask us, and never the terminal. It must lead its process group, and the file must outlast its login.
pub(super) fn arrange(ssh: &mut Command, host: &Host) -> io::Result<File> {
    let mut file = File::from(memfd_create("askpass", MemfdFlags::CLOEXEC)?);
    let [password, passphrase] =
        [&host.passwd, &host.priv_passwd].map(|it| it.as_ref().map_or("", Password::expose));
    write!(file, "{password}\0{passphrase}")?;
    let process = format!("/proc/{}", std::process::id());
    ssh.env("SSH_ASKPASS", format!("{process}/exe"))
        .env("SSH_ASKPASS_REQUIRE", "force")
        .env(VARIABLE, format!("{process}/fd/{}", file.as_raw_fd()));
    Ok(file)
}

/// Answers `ssh` and ends the process, if that is what it was started for. Call it early in `main`.
#[expect(clippy::disallowed_methods, reason = "the controller names this file")]
pub fn serve_as_askpass() {
    let Some(path) = std::env::var_os(VARIABLE) else {
        return;
    };
    let prompt = std::env::args_os().nth(1).unwrap_or_default();
    let secrets = std::fs::read_to_string(path).unwrap_or_default();
    // A jump host's ssh is a child of the target's, and inherits its variables.
    let is_targets = getppid() == Some(getpgrp());
    let answer = choose(&prompt.to_string_lossy(), &secrets, is_targets);
    let written = answer.and_then(|answer| writeln!(io::stdout(), "{answer}").ok());
    std::process::exit(written.is_none().into());
}

/// A server can word a prompt, but `ssh` puts the user and the host before that.
fn choose<'a>(prompt: &str, secrets: &'a str, is_targets: bool) -> Option<&'a str> {
    let (password, passphrase) = secrets.split_once('\0')?;
    let answer = match prompt.starts_with("Enter passphrase for ") {
        true => passphrase,
        false if is_targets && prompt.to_lowercase().contains("password") => password,
        false => "",
    };
    Some(answer).filter(|answer| !answer.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_target_gets_its_password_and_no_server_the_passphrase() {
        let answer = |prompt, is_targets| choose(prompt, "word\0phrase", is_targets);
        assert_eq!(answer("me@web's password: ", true), Some("word"));
        assert_eq!(answer("me@jump's password: ", false), None);
        assert_eq!(
            answer("Enter passphrase for key 'k': ", false),
            Some("phrase")
        );
        assert_eq!(
            answer("(me@web) Enter passphrase for key 'k': ", true),
            None
        );
        assert_eq!(answer("Are you sure (yes/no)? ", true), None);
    }
}
