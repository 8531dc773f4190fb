//! Getting a script to the target's `/bin/sh`, through the login's shell and through sudo.
//!
//! A script goes over standard input, as one line. So the command that the login's shell and sudo see is
//! short and always the same, and any shell can pass it on.

use super::Controller;
use super::connection::{Connection, Event};
use crate::wire::MARK;
use crate::{Failure, Host};

/// `text` as one word of a script.
pub(super) fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Logs in, and starts `script`: as the job's user if `may_sudo`, or else as the login's.
///
/// The script's errors go to its standard output. It has the function `say`, for [`Event::Said`].
pub(super) fn start<'a>(
    controller: &'a Controller,
    host: &'a Host,
    may_sudo: bool,
    script: &str,
) -> Result<Connection<'a>, Failure> {
    let uses_sudo = may_sudo && host.sudo;
    let has_tty = uses_sudo && host.tty;
    let loader = loader(has_tty);
    let mut connection = Connection::open(controller, host, has_tty, &format!("exec {loader}"))?;
    let first = match uses_sudo {
        true => line(host, &format!("exec {} {loader}", sudo(host))),
        false => line(host, script),
    };
    // A pipe holds it until it is read, which spares a round trip. A terminal would mangle it.
    if !has_tty {
        connection.send(&first)?;
    }
    await_shell(&mut connection, None, Failure::Shell)?;
    if has_tty {
        connection.send(&first)?;
    }
    if uses_sudo {
        let password = host.passwd.as_ref().map(|it| it.expose());
        await_shell(&mut connection, password, Failure::Sudo).map_err(|failure| match failure {
            Failure::Sudo(said) if said.contains("tty") && !has_tty => {
                Failure::Sudo(format!("{said}. Set tty: True in the roster"))
            }
            Failure::Sudo(said) if said.contains("password") && password.is_none() => {
                Failure::Sudo(format!("{said}. Give the roster a passwd"))
            }
            other => other,
        })?;
        connection.send(&line(host, script))?;
    }
    Ok(connection)
}

/// The command that reads a [`line`], and runs it. `read` takes no byte beyond that line.
fn loader(has_tty: bool) -> String {
    let raw = if has_tty { "stty raw -echo && " } else { "" };
    // The quotes keep the mark out of a message in which sudo repeats the command.
    let mark = MARK.trim_end();
    format!(r#"/bin/sh -c '{raw}echo "{mark}" ready && read -r s && eval "$(printf %b "$s")"'"#)
}

/// `script`, after what every script begins with.
fn line(host: &Host, script: &str) -> Vec<u8> {
    let mut whole = format!("exec 2>&1\nsay() {{ printf '\\n{MARK}%s\\n' \"$*\"; }}\n");
    if let Some(path) = &host.set_path {
        let path = path.replace("${PATH}", "$PATH");
        let parts = Vec::from_iter(path.split("$PATH").map(word));
        whole += &format!("export PATH={}\n", parts.join("\"$PATH\""));
    }
    // `read` takes a system call for each byte.
    let lines = script.lines().map(str::trim_start);
    whole.extend(
        lines
            .filter(|it| !it.starts_with('#'))
            .flat_map(|it| [it, "\n"]),
    );
    (whole.replace('\\', r"\\").replace('\n', r"\n") + "\n").into_bytes()
}

fn sudo(host: &Host) -> String {
    let asking = match host.passwd {
        Some(_) => format!("-S -p '{MARK}password\n'"),
        None => "-n".into(),
    };
    let user = host.sudo_user.iter().map(|it| format!(" -u {}", word(it)));
    format!("sudo -H {asking}{} --", String::from_iter(user))
}

/// Waits for a loader to start, and gives sudo the `password` if it asks.
fn await_shell(
    connection: &mut Connection<'_>,
    mut password: Option<&str>,
    blame: fn(String) -> Failure,
) -> Result<(), Failure> {
    loop {
        match connection.next()? {
            Event::Said(said) if said == "ready" => break,
            Event::Said(said) if said == "password" => {
                let refusal = || blame("it did not take the roster's passwd".into());
                let password = password.take().ok_or_else(refusal)?;
                connection.send(format!("{password}\n").as_bytes())?;
            }
            event => return Err(unexpected(connection, event, blame)),
        }
    }
    connection.take_noise();
    Ok(())
}

/// The failure that an `event` out of turn stands for. See [`Connection::explain`].
pub(super) fn unexpected(
    connection: &mut Connection<'_>,
    event: Event,
    blame: fn(String) -> Failure,
) -> Failure {
    match event {
        Event::Ended(code) => connection.explain(code, blame),
        _ => Failure::Protocol("it spoke out of turn".into()),
    }
}
