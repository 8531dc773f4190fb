//! The kernel's modules: the checks, in front of `modprobe` and `rmmod`.

use std::fs;
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Reason, Request};

use crate::process::Tools;
use crate::{Call, Error, Result};

/// A module that is loaded.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// Its name.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// How often it is in use.
    pub uses: i32,
    /// The modules that use it.
    pub users: Vec<String>,
}

/// A module of the running kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Installed {
    /// Its name, with `_` for `-`.
    pub name: String,
    /// Whether it is part of the kernel.
    pub built_in: bool,
}

/// The loaded modules, which any user may list.
pub fn list_loaded(call: &Call) -> Result<Vec<Loaded>> {
    let listing = Tools::new(call).tool("lsmod").read();
    let listing = listing.map_err(|error| Error::io("run", "lsmod", error))?;
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        Some(Loaded {
            name: words.next()?.to_owned(),
            size: words.next()?.parse().ok()?,
            uses: words.next()?.parse().ok()?,
            users: words
                .take(1)
                .flat_map(|it| it.split(','))
                .map(str::to_owned)
                .collect(),
        })
    };
    Ok(listing.lines().filter_map(parse).collect())
}

/// The running kernel's modules, sorted.
pub fn list_installed() -> Vec<Installed> {
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    let top = Path::new("/lib/modules").join(release);
    let module = |path: &Path, built_in| {
        let (name, _) = path.file_name()?.to_str()?.split_once(".ko")?;
        let name = name.replace('-', "_");
        Some(Installed { name, built_in })
    };
    let built_in = fs::read_to_string(top.join("modules.builtin")).unwrap_or_default();
    let mut all: Vec<_> = (built_in.lines())
        .filter_map(|it| module(it.as_ref(), true))
        .collect();
    let mut folders: Vec<PathBuf> = vec![top];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => folders.push(entry.path()),
                false => all.extend(module(&entry.path(), false)),
            }
        }
    }
    all.sort();
    all
}

/// Loads a module. Needs `kernel-module`.
pub fn load(call: &Call, name: &str, parameters: &[String]) -> Result<()> {
    let request = request(name)?;
    let is_parameter = |text: &&String| text.split('=').next().is_some_and(is_name);
    if let Some(odd) = parameters.iter().find(|text| !is_parameter(text)) {
        return Err(Error::failed(format!(
            "{odd:?} is not a parameter of a kernel module: write NAME=VALUE"
        )));
    }
    // A parameter can name a device, an address in memory or a program.
    if !parameters.is_empty() && call.grant().is_confined() {
        let rule = "a third-party module cannot choose its parameters";
        let denial = call.grant().deny(&request, Reason::Bounds, rule);
        call.enforce(Err(denial.with_remedy("set them in /etc/modprobe.d")))?;
    }
    call.effect(&request, |effect| {
        effect.after("load");
        run(call, "modprobe", name, parameters)
    })
}

/// Unloads a module. Needs `kernel-module`.
pub fn unload(call: &Call, name: &str) -> Result<()> {
    call.effect(&request(name)?, |effect| {
        effect.after("unload");
        run(call, "rmmod", name, &[])
    })
}

fn run(call: &Call, program: &str, name: &str, parameters: &[String]) -> Result<()> {
    let tools = Tools::new(call);
    tools
        .tool(program)
        .args([name])
        .args(parameters)
        .say()
        .map(drop)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c))
}

/// `modprobe` would load a path as a file.
fn request(name: &str) -> Result<Request<'_>> {
    if !is_name(name) || name.contains(".ko") {
        return Err(Error::failed(format!(
            "{name:?} is not the name of a kernel module: use letters, digits, _ and -"
        )));
    }
    Ok(Request::name(Capability::KernelModule, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_an_option_or_a_path() {
        for name in ["br_netfilter", "dm-crypt", "8021q"] {
            assert!(request(name).is_ok());
        }
        for name in ["", "-r", "./x", "/tmp/x", "x.ko", "a b", "a*"] {
            assert!(request(name).is_err());
        }
    }
}
