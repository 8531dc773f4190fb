//! Whom an init script runs as when it is asked for its status.
//!
//! A script obeys files such as `/etc/default/NAME`, and nothing can tell which. So root asks only where
//! no tenant is involved. A script that runs as another user may be unable to see its daemon, and the
//! host then looks for that itself, running nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::{Call, users};

/// Where distributions keep a script and its settings, under the service's name.
const OBEYED: [&str; 4] = [
    "/etc/init.d",
    "/etc/default",
    "/etc/sysconfig",
    "/etc/conf.d",
];

/// The user who asks about the service `name`. `None` is the host.
///
/// What a tenant may have written runs as that tenant's user, and never as a neighbour's.
pub(super) fn user<'a>(call: &'a Call, name: &str) -> Option<&'a str> {
    let policy = call.grant().policy();
    if policy.tenants().next().is_none() || !rustix::process::geteuid().is_root() {
        return None;
    }
    let named = OBEYED.map(|folder| Path::new(folder).join(name));
    let real = named.iter().filter_map(|path| path.canonicalize().ok());
    let paths: Vec<_> = real.chain(named.iter().cloned()).collect();
    let writers: BTreeMap<_, _> = (paths.iter().flat_map(|path| policy.writers_of(path))).collect();
    let tenant = match writers.len() {
        0 => Some(call.grant().tenant()?.1),
        1 => writers.into_values().next(),
        _ => None,
    };
    let own = tenant.and_then(|tenant| tenant.user.as_deref());
    let own = own.filter(|user| users::uid(user).is_some_and(|uid| uid != 0));
    Some(own.unwrap_or("nobody"))
}

/// Whether the daemon of the service `name` runs, by the pid files that its `script` names or that are usual.
/// If there is none, and the script names none, any process of its `DAEMON` counts.
pub(super) fn finds_daemon(name: &str, script: &Path) -> bool {
    let text = start_of(script, 1 << 20).unwrap_or_default();
    let (variables, named) = read_script(&text);
    let usual = [
        format!("/run/{name}.pid"),
        format!("/run/{name}/{name}.pid"),
    ];
    let pid_files = named.iter().chain(&usual);
    let pids: Vec<u32> = pid_files
        .filter_map(|file| start_of(Path::new(file), 64))
        .filter_map(|text| text.split_whitespace().next()?.parse().ok())
        .collect();
    if pids.is_empty() && named.is_empty() {
        return variables.get("DAEMON").is_some_and(|it| is_run(it));
    }
    pids.into_iter().any(is_alive)
}

/// A tenant may have put a pipe or a device there.
fn start_of(path: &Path, most: u64) -> Option<String> {
    path.metadata().ok().filter(fs::Metadata::is_file)?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The variables that a script plainly sets, and the pid files that it plainly names.
fn read_script(text: &str) -> (BTreeMap<&str, String>, BTreeSet<String>) {
    let (mut variables, mut pid_files) = (BTreeMap::new(), BTreeSet::new());
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || ";()`<>".contains(c)));
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or(("", word));
        let Some(value) = expand(&value.replace(['"', '\''], ""), &variables) else {
            continue;
        };
        let is_pid_file = value.ends_with(".pid") || name.eq_ignore_ascii_case("pidfile");
        if is_pid_file && value.starts_with('/') {
            pid_files.insert(value.clone());
        }
        variables.insert(name, value);
    }
    (variables, pid_files)
}

/// `word` with each `$NAME` and `${NAME}` filled in, if all are known.
fn expand(word: &str, variables: &BTreeMap<&str, String>) -> Option<String> {
    let mut pieces = word.split('$');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => piece.split_at(end.unwrap_or(piece.len())),
        };
        text += variables.get(name).filter(|_| !name.is_empty())?;
        text += rest;
        if text.len() > libc::PATH_MAX as usize {
            return None;
        }
    }
    Some(text)
}

fn is_alive(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    (status.rsplit_once(") ")).is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

fn is_run(program: &str) -> bool {
    let identity = |path: PathBuf| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let Some(wanted) = identity(program.into()) else {
        return false;
    };
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.any(|process| identity(process.path().join("exe")) == Some(wanted))
}
