//! The jobs that need no Saltern on the target.

use super::connection::{Connection, Event};
use super::shell::{self, unexpected, word};
use super::{Answer, Controller, login};
use crate::{Failure, Host};

/// What `ssh` exits with when it fails itself. A command may, too.
const SSH_FAILED: i32 = 255;

/// Adds `$key` to the user's file, unless a line there holds `$blob`.
const ADD_KEY: &str = r#"
    umask 077
    file=$HOME/.ssh/authorized_keys
    mkdir -p "$HOME/.ssh" && touch "$file" || exit
    while read -r line || [ -n "$line" ] && {
        case $line in \#*) ;; *"$blob"*) say present; exit ;; esac
    }; do :; done <"$file"
    # The last line may lack its newline.
    [ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
    printf '%s\n' "$key" >>"$file" || exit
    # SELinux keeps sshd from a file that has the wrong label.
    restorecon -F "$HOME/.ssh" "$file" 2>/dev/null
    say added
"#;

/// The command goes to the login's shell as it is, so it works on a device that has no `/bin/sh`.
pub(super) fn run_raw(
    controller: &Controller,
    host: &Host,
    command: &str,
) -> Result<Answer, Failure> {
    let (code, stdout, stderr) =
        Connection::open(controller, host, host.tty, command)?.collect()?;
    let retcode = code.ok_or_else(|| Failure::Lost("ssh has ended".into()))?;
    match login::diagnose(&stderr).filter(|_| retcode == SSH_FAILED) {
        Some(failure) if stdout.is_empty() || matches!(failure, Failure::Lost(_)) => Err(failure),
        _ => Ok(Answer::Ran {
            stdout,
            stderr,
            retcode,
        }),
    }
}

pub(super) fn deploy_key(
    controller: &Controller,
    host: &Host,
    key: &str,
) -> Result<Answer, Failure> {
    let key = key.trim();
    let blob = key.split_whitespace().find(|it| it.starts_with("AAAA"));
    let Some(blob) = blob.filter(|_| !key.contains('\n')) else {
        return Err(Failure::Controller(
            "The key to deploy is not one public key".into(),
        ));
    };
    let script = format!("key={} blob={}\n{ADD_KEY}", word(key), word(blob));
    let mut connection = shell::start(controller, host, false, &script)?;
    match connection.next()? {
        Event::Said(said) => {
            connection.close();
            Ok(Answer::Returned {
                value: (said == "added").into(),
                retcode: 0,
            })
        }
        event => Err(unexpected(&mut connection, event, Failure::Shell)),
    }
}
