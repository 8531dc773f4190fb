//! Salt's `check_cmd`: a command that judges a file's new contents before they take effect.

use std::path::{Path, PathBuf};

use saltern_policy::{Capability, HostArgument, Request};
use saltern_value::Value;

use super::disk::{self, NewFile, Ownership};
use super::guard::{Reach, check_protected};
use super::name::temporary_name;
use super::place::Place;
use super::xattrs::Xattrs;
use super::{Kind, Target};
use crate::process::{self, Command, Program};
use crate::{Call, Content, Error, Result, TemporaryFolder, users};

/// Runs the call's `check_cmd`, if it has one, on a private copy of `content`.
///
/// The command and its folder come from the call's arguments, so they have the authority of whoever gave
/// those: the state's author, or the module that made a nested call.
pub(super) fn run(call: &Call, target: &Place, content: &Content) -> Result<()> {
    let argument = |argument| call.argument(argument).filter(Value::is_true);
    let Some(commands) = argument(HostArgument::CheckCmd) else {
        return Ok(());
    };
    let mut caller = call.to_caller().for_condition();
    let suffix = argument(HostArgument::TmpExt)
        .map(|suffix| suffix.to_string())
        .unwrap_or_default();
    if suffix.contains('/') {
        return Err(Error::failed(format!(
            "tmp_ext may not hold a slash: {suffix}"
        )));
    }
    let tenant = call.tenant_user();
    let chosen = argument(HostArgument::TmpDir).map(|folder| PathBuf::from(folder.to_string()));
    let name = temporary_name(&target.path) + "-check" + &suffix;
    let beside = target.path.parent().unwrap_or(Path::new("/"));
    let may_write = |path: &Path| caller.bounds_allow(&Request::path(Capability::Write, path));
    let folder = match &chosen {
        Some(folder) => folder.clone(),
        // A tenant's command can read nothing of the minion's cache.
        None if tenant.is_some() && may_write(&beside.join(&name)) => beside.to_owned(),
        None if tenant.is_some() => {
            let private = TemporaryFolder::new(&caller)?;
            caller = caller.within(&private);
            private.path().to_owned()
        }
        None => call
            .machine()
            .temp_dir()
            .map_err(|error| target.error("check", error))?
            .to_owned(),
    };
    let path = folder.join(name);
    let candidate = Place::reach(&caller, Capability::Write, &path, false)?;
    if chosen.is_some() {
        caller.check(&Request::path(Capability::Write, &candidate.path))?;
        check_protected(&caller, Capability::Write, &candidate.path, Reach::Below)?;
    }

    let (uid, gid) = users::ids(tenant);
    let ownership = Ownership {
        mode: 0o600,
        uid,
        gid,
    };
    let file = NewFile {
        fill: &disk::filling(content),
        ownership,
        xattrs: Some(&Xattrs::default()),
        modified: None,
    };
    call.machine().leftovers.expect(&candidate.path);
    let copy = Target::hosts_own(&candidate);
    file.install(call.machine(), copy)
        .map_err(|error| Error::io("write a file to check in", folder.display(), error))?;
    let verdict = commands
        .one_or_many()
        .iter()
        .try_for_each(|command| judge(&caller, &command.to_str(), &candidate.path));
    match disk::remove(copy, Kind::File) {
        // Once the file is written, no later run would check it, and so clear this copy.
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            verdict.and(Err(candidate.error("remove", error)))
        }
        _ => verdict,
    }
}

fn judge(call: &Call, command: &str, file: &Path) -> Result<()> {
    let name = file.to_string_lossy();
    let text = format!("{command} {}", shlex::try_quote(&name).unwrap_or_default());
    // As in Salt, the line is split into words, and no shell reads it.
    let output = process::run(call, &Command::new(Program::Line { text, shell: None }))?;
    if output.success() {
        return Ok(());
    }
    let said = [&output.stdout, &output.stderr]
        .map(|bytes| String::from_utf8_lossy(bytes.trim_ascii_end()));
    let lines = ["check_cmd execution failed", &said[0], &said[1]]
        .into_iter()
        .filter(|line| !line.is_empty());
    Err(Error::failed(
        call.machine()
            .secrets()
            .mask(&lines.collect::<Vec<_>>().join("\n")),
    ))
}
