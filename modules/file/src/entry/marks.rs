//! What a file has besides its mode and owner: `chattr`'s attributes, and an SELinux context.
//! The system's programs read and set them.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{
    Args, Map, Needs, Result, Value, ValueExt, bail, choice, context, file, function, json, needs,
};

use crate::args::{Word, absolute};

/// What [`Marks`] needs.
pub const NEEDS: Needs = needs![
    probe("lsattr", "-d", "--", "{name}", when = "attrs"),
    change("chattr", "[+*|-*]", "--", "{name}", when = "attrs"),
    probe("stat", "-L", "-c%C", "--", "{name}", when = "selinux"),
    change(
        "chcon",
        "[-u*]",
        "[-r*]",
        "[-t*]",
        "[-l*]",
        "--",
        "{name}",
        when = "selinux"
    ),
    change(
        "semanage",
        "fcontext",
        "[-a|-m]",
        "[-s*]",
        "-t*",
        "[-r*]",
        "--",
        "*",
        when = "selinux"
    ),
];

/// The attributes that a user can set.
const SETTABLE: &str = "aAcCdDeijPsStTu";
/// Those that keep a file from being replaced.
const LOCKS: &str = "ia";
/// The parts of a context: as keys of `selinux`, in `changes`, and as options of `chcon`.
const PARTS: [(&str, &str, &str); 4] = [
    ("seuser", "User", "-u"),
    ("serole", "Role", "-r"),
    ("setype", "Type", "-t"),
    ("serange", "Range", "-l"),
];

fn attributes(path: &str) -> Result<String> {
    let line = Command::new("lsattr").args(["-d", "--", path]).read()?;
    let letters = line.split(' ').next().unwrap_or_default().chars();
    Ok(letters
        .filter(|letter| SETTABLE.contains(*letter))
        .collect())
}

/// Adds or removes attributes, by the `sign`.
fn change_attributes(path: &str, sign: char, letters: &str) -> Result<()> {
    match letters {
        "" => Ok(()),
        _ => Command::new("chattr")
            .args([&format!("{sign}{letters}"), "--", path])
            .run(),
    }
}

fn only(letters: &str, keep: impl Fn(char) -> bool) -> String {
    letters.chars().filter(|letter| keep(*letter)).collect()
}

fn label(path: &str) -> Result<String> {
    Command::new("stat").args(["-L", "-c%C", "--", path]).read()
}

/// Sets the given parts of a context. With `persist`, relabelling the file system keeps them.
fn set_label(path: &str, parts: [Option<&str>; 4], persist: bool) -> Result<()> {
    if persist {
        let old = label(path)?;
        let kind = parts[2].or(old.split(':').nth(2)).unwrap_or_default();
        let rule = |verb| {
            Command::new("semanage")
                .args(["fcontext", verb])
                .args(parts[0].map(|user| format!("-s{user}")))
                .arg(format!("-t{kind}"))
                .args(parts[3].map(|range| format!("-r{range}")))
                .args(["--", &saltern_sdk::regex::escape(path)])
        };
        if !rule("-a").output()?.success() {
            rule("-m").run()?;
        }
    }
    let options = PARTS.iter().zip(parts);
    let options = options.filter_map(|((.., option), part)| Some(format!("{option}{}", part?)));
    Command::new("chcon").args(options).args(["--", path]).run()
}

/// The arguments of `file.managed` that set them.
#[derive(Args)]
pub struct Marks {
    /// All of its attributes, as `chattr`'s letters. An immutable file is unlocked for a change.
    attrs: Word,
    /// Its SELinux context: any of `seuser`, `serole`, `setype` and `serange`.
    selinux: Map,
}

impl Marks {
    /// Fails on what could not be set, before anything changes.
    pub fn check(&self) -> Result<()> {
        if let Some(letter) = self
            .attrs
            .get()
            .and_then(|all| all.chars().find(|it| !SETTABLE.contains(*it)))
        {
            bail!("Argument 'attrs': '{letter}' is not one of {SETTABLE}");
        }
        if let Some(key) = self
            .selinux
            .keys()
            .find(|key| PARTS.iter().all(|(own, ..)| own != key))
        {
            bail!("Argument 'selinux': '{key}' is not one of seuser, serole, setype and serange");
        }
        Ok(())
    }

    /// Whether the state's own attributes keep the file at `path` from changing.
    pub fn locks(&self, path: &str) -> Result<String> {
        match self.attrs.get().is_some() && !context::is_test() && file::exists(path)? {
            true => Ok(only(&attributes(path)?, |letter| LOCKS.contains(letter))),
            false => Ok(String::new()),
        }
    }

    /// Runs `change` with these `locks` lifted, and puts them back whatever becomes of it.
    pub fn unlocked<T>(path: &str, locks: &str, change: impl FnOnce() -> Result<T>) -> Result<T> {
        change_attributes(path, '-', locks)?;
        let result = change();
        change_attributes(path, '+', locks).and(result)
    }

    /// Sets them on a file that exists, except in a dry run, and gives Salt's `changes`.
    pub fn converge(&self, path: &str) -> Result<Map> {
        let mut changes = Map::new();
        if !self.selinux.is_empty() {
            changes.extend(self.relabel(path)?.map(|change| ("selinux".into(), change)));
        }
        let Some(wanted) = self.attrs.get() else {
            return Ok(changes);
        };
        let old = attributes(path)?;
        // `e` says how the file is stored, and cannot be removed.
        let surplus = only(&old, |letter| letter != 'e' && !wanted.contains(letter));
        let missing = only(wanted, |letter| !old.contains(letter));
        if !surplus.is_empty() || !missing.is_empty() {
            if !context::is_test() {
                change_attributes(path, '-', &surplus)?;
                change_attributes(path, '+', &missing)?;
            }
            changes.insert("attrs".into(), json!({"old": old, "new": wanted}));
        }
        Ok(changes)
    }

    fn relabel(&self, path: &str) -> Result<Option<Value>> {
        let old = label(path)
            .map_err(|error| format!("Failed to get selinux attributes: {}", error.message()))?;
        // A range has colons of its own.
        let old = Vec::from_iter(old.splitn(4, ':'));
        let (mut wanted, mut from, mut to) = ([const { None }; 4], Vec::new(), Vec::new());
        for (at, (key, word, _)) in PARTS.iter().enumerate() {
            let old = old.get(at).copied().unwrap_or_default();
            let new = self
                .selinux
                .get(*key)
                .filter(|new| new.is_true())
                .map(Value::to_text);
            if let Some(new) = new.filter(|new| new != old) {
                from.push(format!("{word}: {old}"));
                to.push(format!("{word}: {new}"));
                wanted[at] = Some(new);
            }
        }
        if !to.is_empty() && !context::is_test() {
            let parts = wanted.each_ref().map(Option::as_deref);
            let persist = process::which("semanage")?.is_some();
            Self::unlocked(path, &self.locks(path)?, || set_label(path, parts, persist))?;
        }
        Ok((!to.is_empty()).then(|| json!({"Old": from.join(" "), "New": to.join(" ")})))
    }
}

/// A file's attributes, as a list of `chattr`'s letters under its path.
#[function(needs(stat("{path}"), probe("lsattr", "-d", "--", "{path}")))]
fn lsattr(
    /// The file's path.
    path: String,
) -> Result<Value> {
    if !file::exists(&absolute(&path)?)? {
        bail!("File or directory does not exist: {path}");
    }
    Ok(json!({&path: Vec::from_iter(attributes(&path)?.chars())}))
}

choice! {
    /// What is done with attributes.
    enum Operator { Add = "add", Remove = "remove" }
}

/// Adds or removes attributes of files.
#[function(needs(change("chattr", "[+*|-*]", "[-R|-V|-f]", "--", "{files[]}")))]
fn chattr(
    /// The files' paths.
    #[arg(variadic)]
    files: Vec<String>,
    /// Whether to add or to remove them.
    operator: Operator,
    /// The attributes, as `chattr`'s letters.
    attributes: String,
    /// One of `chattr`'s options, such as `R`.
    flags: Option<String>,
) -> Result<bool> {
    let sign = if operator == Operator::Add { '+' } else { '-' };
    let chattr = Command::new("chattr").arg(format!("{sign}{attributes}"));
    let chattr = chattr
        .args(flags.map(|flags| format!("-{flags}")))
        .arg("--");
    chattr.args(files).run().map(|()| true)
}

/// A file's SELinux context, or words that say that it has none.
#[function(needs(probe("stat", "-L", "-c%C", "--", "{path}")))]
fn get_selinux_context(
    /// The file's path.
    path: String,
) -> Result<String> {
    match label(&path) {
        Err(saltern_sdk::Error::Failed(_)) => Ok(format!(
            "No selinux context information is available for {path}"
        )),
        found => found,
    }
}

/// Sets parts of a file's SELinux context, and gives the whole. Without any part, it gives `False`.
#[function(needs(
    probe("stat", "-L", "-c%C", "--", "{path}"),
    change("chcon", "[-u*]", "[-r*]", "[-t*]", "[-l*]", "--", "{path}"),
    change(
        "semanage",
        "fcontext",
        "[-a|-m]",
        "[-s*]",
        "-t*",
        "[-r*]",
        "--",
        "*",
        when = "persist"
    ),
))]
fn set_selinux_context(
    /// The file's path.
    path: String,
    /// The SELinux user.
    user: Option<String>,
    /// The role.
    role: Option<String>,
    /// The type.
    #[arg(name = "type")]
    kind: Option<String>,
    /// The range.
    range: Option<String>,
    /// Add a rule to the policy, so that relabelling keeps it.
    persist: bool,
) -> Result<Value> {
    let parts = [&user, &role, &kind, &range].map(Option::as_deref);
    if parts == [None; 4] {
        return Ok(false.into());
    }
    set_label(&path, parts, persist)?;
    label(&path).map(Value::from)
}

/// Gives a file the SELinux context that the policy has for its name.
#[function(needs(change("restorecon", "[-F|-FR]", "--", "{path}")))]
fn restorecon(
    /// The file's path.
    path: String,
    /// And all below it.
    recursive: bool,
) -> Result<bool> {
    let options = if recursive { "-FR" } else { "-F" };
    Ok(Command::new("restorecon")
        .args([options, "--", &path])
        .output()?
        .success())
}
