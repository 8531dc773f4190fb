//! What a state asks pip for: `name[extras] >= 1, < 2`, a URL or a path.

use pep440_rs::{Version, VersionSpecifiers};
use saltern_sdk::{Result, bail};

/// The endings by which pip takes a word for a file.
const ARCHIVES: [&str; 7] = [
    ".whl", ".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz",
];

/// One package to install.
pub struct Requirement {
    /// As it was written.
    pub text: String,
    /// The package's normalized name, unless only pip can find it out.
    pub name: Option<String>,
    versions: VersionSpecifiers,
}

/// The spelling under which names that differ in case, `-`, `_` or `.` are one.
pub fn normalize(name: &str) -> String {
    let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("-").to_lowercase()
}

/// The name at the start of `text`, and what follows it and its extras.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let extras = rest
        .trim_start()
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'));
    (name, extras.map_or(rest, |(_, rest)| rest).trim())
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        // A marker after `;` is for pip to judge.
        let wanted = text.split(';').next().unwrap_or(text).trim();
        let (name, rest) = split_name(wanted);
        let is_location = wanted.contains('/')
            || wanted.starts_with('.')
            || ARCHIVES.iter().any(|end| wanted.ends_with(end));
        let (name, versions) = if rest.starts_with('@') {
            (Some(name), String::new())
        } else if !is_location {
            (Some(name), rest.replace(['(', ')'], ""))
        } else if let Some((_, egg)) = wanted.split_once("egg=") {
            (Some(split_name(egg).0), String::new())
        } else if let Some(wheel) = wanted.strip_suffix(".whl") {
            let mut fields = wheel.rsplit('/').next().unwrap_or(wheel).split('-');
            (
                fields.next(),
                fields
                    .next()
                    .map(|version| format!("=={version}"))
                    .unwrap_or_default(),
            )
        } else {
            (None, String::new())
        };
        if name.is_some_and(|name| !name.starts_with(|c: char| c.is_ascii_alphanumeric())) {
            bail!("'{text}' is not a package: a name begins with a letter or a digit");
        }
        let versions = match versions.parse() {
            Ok(versions) => versions,
            Err(_) if rest.starts_with('=') && !text.contains("==") => {
                bail!(
                    "Invalid version specification in package {text}. '=' is not supported, use '==' instead."
                )
            }
            Err(error) => bail!("Invalid version specification in package {text}. {error}"),
        };
        Ok(Self {
            text: text.to_owned(),
            name: name.map(normalize),
            versions,
        })
    }

    /// Whether a version of its package will do.
    pub fn allows(&self, version: &str) -> bool {
        self.versions.is_empty()
            || version
                .parse()
                .is_ok_and(|version| self.versions.contains(&version))
    }

    /// Whether one of the `available` versions will do, and is newer than `installed`.
    pub fn prefers<'a>(&self, available: impl Iterator<Item = &'a str>, installed: &str) -> bool {
        let installed = installed.parse::<Version>().ok();
        let mut allowed = available.filter(|version| self.allows(version));
        allowed.any(|version| version.parse().ok() > installed)
    }
}

#[cfg(test)]
mod tests {
    use super::Requirement;

    #[test]
    fn the_name_is_found_in_each_form() {
        for (text, name) in [
            (
                "Zope.Interface[test] >= 5, <6 ; os_name == 'posix'",
                Some("zope-interface"),
            ),
            ("demo @ file:///srv/demo.git", Some("demo")),
            ("demo@git+file:///srv/demo.git", Some("demo")),
            (
                "git+file:///srv/x.git@v1#egg=demo_lib&subdirectory=a",
                Some("demo-lib"),
            ),
            ("/srv/demo_lib-1.0-py3-none-any.whl", Some("demo-lib")),
            ("demo-1.0.tar.gz", None),
            (".", None),
        ] {
            assert_eq!(
                Requirement::parse(text).unwrap().name.as_deref(),
                name,
                "{text}"
            );
        }
        for text in ["--user", "demo=1", "demo >> 1", ""] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }
}
