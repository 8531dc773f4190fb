use saltern_sdk::{Outcome, Result, bail, file, module, state};

module! {
    /// Login shells.
    name = "shells",
    functions = [present],
}

/// Lists a program in /etc/shells, so that chsh and FTP servers accept it.
#[state(needs(write("/etc/shells"), stat("{name}")))]
fn present(
    /// The shell's path.
    name: String,
) -> Result<Outcome> {
    let old = file::read_text("/etc/shells")?.unwrap_or_default();
    if old.lines().any(|line| line.trim() == name) {
        return Ok(Outcome::succeeded("The shell is listed"));
    }
    if !name.starts_with('/') || name.contains('\n') || !file::exists(&name)? {
        bail!("{name:?} is not the path of a program");
    }
    let lines = old.lines().chain([&*name]);
    let new: String = lines.flat_map(|line| [line, "\n"]).collect();
    let add = || file::write_bytes("/etc/shells", new);
    let outcome = Outcome::applying("The shell would be added", "The shell is added", add)?;
    Ok(outcome.change("added", name))
}
