//! The parts of `std` that compile for a module, and then fail, panic or give a wrong answer.

use std::collections::BTreeSet;
use std::fmt;

use super::references::References;
use super::symbol::{Owner, Symbol};

/// A module or a type, some of its functions, and what to do without them.
#[rustfmt::skip]
const UNUSABLE: &[(&str, &str, &str)] = &[
    ("std::fs", "read", "Use saltern_sdk::file::read"),
    ("std::fs", "read_to_string", "Use saltern_sdk::file::read_text"),
    ("std::fs", "write", "Use saltern_sdk::file::write_bytes"),
    ("std::fs", "copy", "Use saltern_sdk::file::open and file::write"),
    ("std::fs", "exists", "Use saltern_sdk::file::exists"),
    ("std::fs", "metadata symlink_metadata read_link", "Use saltern_sdk::file::stat"),
    ("std::fs", "canonicalize", "Use saltern_sdk::file::resolve"),
    ("std::fs", "read_dir", "Use saltern_sdk::file::list"),
    ("std::fs", "create_dir", "Use saltern_sdk::file::make_directory"),
    ("std::fs", "create_dir_all", "Use saltern_sdk::file::make_parents and file::make_directory"),
    ("std::fs", "remove_file remove_dir", "Use saltern_sdk::file::remove"),
    ("std::fs", "remove_dir_all", "Use saltern_sdk::file::remove_tree"),
    ("std::fs", "rename", "Use saltern_sdk::file::rename"),
    ("std::fs", "hard_link", "Use saltern_sdk::file::hardlink"),
    ("std::fs", "soft_link", "Use saltern_sdk::file::symlink"),
    ("std::fs", "set_permissions", "Use saltern_sdk::file::set_attributes"),
    ("std::fs::DirBuilder", "create", "Use saltern_sdk::file::make_directory"),
    ("std::fs::File", "open", "Use saltern_sdk::file::read or file::open"),
    ("std::fs::File", "create create_new", "Use saltern_sdk::file::write_bytes"),
    ("std::fs::OpenOptions", "open", "Use saltern_sdk::file::read, file::write_bytes or file::append"),
    ("std::path::Path", "exists try_exists", "Use saltern_sdk::file::exists"),
    ("std::path::Path", "is_file is_dir is_symlink", "Use saltern_sdk::file::kind"),
    ("std::path::Path", "metadata symlink_metadata read_link", "Use saltern_sdk::file::stat"),
    ("std::path::Path", "canonicalize", "Use saltern_sdk::file::resolve"),
    ("std::path::Path", "read_dir", "Use saltern_sdk::file::list"),
    ("std::path::Path", "is_absolute is_relative", "No path is absolute on this target: use Path::has_root"),
    ("std::path", "absolute", "Use saltern_sdk::file::resolve"),
    ("std::process::Command", "output status spawn", "Use saltern_sdk::process::Command"),
    ("std::process", "exit", "Return a saltern_sdk::Error"),
    ("std::process", "id", "For a name that no other call has, use saltern_sdk::random::bytes"),
    ("std::net::TcpStream", "connect connect_timeout", "Use saltern_sdk::net::connect or net::Request"),
    ("std::net::TcpListener", "bind", "A module cannot listen. To connect, use saltern_sdk::net::connect"),
    ("std::net::UdpSocket", "bind", "A module has no UDP. For TCP, use saltern_sdk::net::connect"),
    ("std::env", "var var_os vars vars_os", "Use saltern_sdk::process::variables"),
    ("std::env", "set_var remove_var", "Use saltern_sdk::process::set_variable or Command::env"),
    ("std::env", "current_dir", "Use saltern_sdk::file::resolve(\".\")"),
    ("std::env", "set_current_dir", "Use whole paths, and saltern_sdk::process::Command::current_dir"),
    ("std::env", "home_dir", "Use saltern_sdk::path::expand_user"),
    ("std::env", "temp_dir", "Name a folder that the function may write, or use saltern_sdk::Content"),
    ("std::env", "args args_os current_exe", "A module is no program: use the function's parameters"),
    ("std::thread", "spawn scope", ONE_THREAD),
    ("std::thread::Builder", "spawn spawn_scoped", ONE_THREAD),
    ("std::thread", "sleep sleep_ms park_timeout", "Use saltern_sdk::clock::sleep"),
    ("std::time::SystemTime", "now elapsed", "Use saltern_sdk::clock::now"),
    ("std::time::Instant", "now elapsed", "Use saltern_sdk::clock::now"),
    ("std::io", "stdin", "A module has no input: use the function's parameters"),
    ("std::io::Stdout", WRITES, NO_OUTPUT),
    ("std::io::StdoutLock", WRITES, NO_OUTPUT),
    ("std::io::Stderr", WRITES, NO_OUTPUT),
    ("std::io::StderrLock", WRITES, NO_OUTPUT),
];
const ONE_THREAD: &str =
    "A module has one thread: call the closure, or use saltern_sdk::process::Command::start";
const WRITES: &str = "write write_all write_fmt write_vectored";
const NO_OUTPUT: &str = "Use println! or saltern_sdk::log::info";

/// A place at which a module reaches one of them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Use<'a> {
    /// The module's own function that leads there, if the user is a dependency's.
    entry: Option<&'a str>,
    /// The function or static that uses it, and its crate.
    user: &'a str,
    owner: &'a str,
    used: &'a str,
    remedy: &'static str,
}

/// Each use in a module whose own crate has this name. What `std` uses for itself does not count.
pub(super) fn uses<'a>(references: &'a References, own_crate: &str) -> BTreeSet<Use<'a>> {
    let is_own = |symbol: &Symbol| crate_name(symbol) == Some(own_crate);
    let describe = |used: &'a Symbol, remedy, direct| {
        let user = references.nearest(direct, |it| crate_name(it).is_some())?;
        let entry = references.nearest(direct, is_own).filter(|_| !is_own(user));
        Some(Use {
            entry: entry.map(|it| it.path.as_str()),
            user: &user.path,
            owner: crate_name(user)?,
            used: &used.path,
            remedy,
        })
    };
    let mut uses = BTreeSet::new();
    for (index, used) in references.symbols() {
        if let Some(remedy) = remedy(used) {
            let users = references
                .users(index)
                .filter(|(_, it)| it.owner != Owner::Std);
            uses.extend(users.filter_map(|(direct, _)| describe(used, remedy, direct)));
        }
    }
    uses
}

fn crate_name<'a>(symbol: &'a Symbol) -> Option<&'a str> {
    match &symbol.owner {
        Owner::Crate(name) => Some(name),
        Owner::Std | Owner::Core => None,
    }
}

fn remedy(symbol: &Symbol) -> Option<&'static str> {
    let (parent, name) = symbol.path.rsplit_once("::")?;
    let row = UNUSABLE.iter().find(|(listed, names, _)| {
        *listed == parent && names.split(' ').any(|listed| listed == name)
    });
    (row.filter(|_| symbol.owner == Owner::Std)).map(|(.., remedy)| *remedy)
}

impl Use<'_> {
    /// Whether `name` is that of its user, of that one's crate, or of what is used.
    pub fn is_named(&self, name: &str) -> bool {
        [self.user, self.owner, self.used].contains(&name.replace('-', "_").as_str())
    }
}

impl fmt::Display for Use<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entry {
            Some(entry) => write!(out, "{entry} leads to {}, which", self.user)?,
            None => out.write_str(self.user)?,
        }
        write!(out, " uses {}. {}", self.used, self.remedy)
    }
}
