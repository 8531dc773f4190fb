//! Keeps a name a name. Package managers read much else from a word on their command line: an
//! option, a file, a group, a search pattern, or (apt, from a final `-`) a removal.

use std::io;

use super::{Repositories, Target};

fn check(kind: &str, text: &str, punctuation: &str) -> io::Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    let fault = if text.is_empty() {
        "it is empty".to_owned()
    } else if text.starts_with('@') {
        "a group or a module is not supported, so list its packages".to_owned()
    } else if let Some(stray) = text.chars().find(|&c| !allowed(c)) {
        format!("it contains {stray:?}")
    } else if !text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '*' || c == '_') {
        format!("it begins with {:?}", &text[..1])
    } else if text.ends_with('-') {
        "it ends with '-', which apt reads as a removal".to_owned()
    } else if text.ends_with(".rpm") || text.ends_with(".deb") {
        "a file is not supported here, and belongs under `sources`".to_owned()
    } else {
        return Ok(());
    };
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("{text:?} is not a {kind}: {fault}"),
    ))
}

/// A package, or a capability such as `perl(Carp)`.
pub(super) fn package(name: &str) -> io::Result<()> {
    check("package name", name, "+-._:()")
}

/// A name in which `*` stands for any text.
pub(super) fn pattern(name: &str) -> io::Result<()> {
    check("package name", name, "+-._:()*")
}

/// Each target's version, and its name by the given test.
pub(super) fn targets(targets: &[Target], name: fn(&str) -> io::Result<()>) -> io::Result<()> {
    targets.iter().try_for_each(|target| {
        name(&target.name)?;
        target
            .version
            .iter()
            .try_for_each(|version| check("version", version, "+-._:~^*"))
    })
}

pub(super) fn repositories(repositories: &Repositories) -> io::Result<()> {
    (repositories
        .only
        .iter()
        .chain(&repositories.enable)
        .chain(&repositories.disable))
    .try_for_each(|name| check("repository or release", name, "+-._:~*,=/ "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_pass() {
        for name in [
            "make",
            "g++",
            "libc6:i386",
            "glibc.i686",
            "0ad",
            "perl(Carp)",
            "NetworkManager",
        ] {
            assert!(package(name).is_ok(), "{name}");
        }
        for name in [
            "",
            "make-",
            "-oDPkg::Pre-Invoke::=id",
            "./a.deb",
            "a.rpm",
            "a b",
            "a\nb",
            "@core",
            "~i",
            "?installed",
            "a^",
            "a/sid",
            "a=1",
            "lib*",
            "é",
        ] {
            assert!(package(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_version_cannot_ask_for_a_removal() {
        let at = |version: &str| {
            targets(
                &[Target {
                    name: "make".into(),
                    version: Some(version.into()),
                }],
                package,
            )
        };
        assert!(at("1:4.3-4.1~bpo+1").is_ok());
        assert!(at("4.3-4.1-").is_err());
    }
}
