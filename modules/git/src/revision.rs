//! What a `rev` argument means on the remote.

use saltern_sdk::{Result, bail};

use crate::remote::Refs;

/// The kinds of thing that it may name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The remote's `HEAD`.
    Head,
    Branch,
    Tag,
    Commit,
}

/// The commit that a checkout should be at.
pub struct Revision {
    pub kind: Kind,
    /// Its ID, or the start of it.
    pub id: String,
    /// Its name in a clone, such as `origin/main`.
    pub local_name: String,
    /// Its name in a comment, such as `origin/main (0a1b2c3)`.
    pub label: String,
}

pub fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

/// Whether `rev` could be a commit's ID, or the start of one.
pub fn is_id(rev: &str) -> bool {
    rev.len() <= 64 && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Revision {
    /// Looks `rev` up. It is `None` for the `HEAD` of a remote that has none.
    pub fn find(rev: &str, remote: &str, refs: &Refs) -> Result<Option<Self>> {
        let tag = || {
            refs.get(&format!("refs/tags/{rev}^{{}}"))
                .or(refs.get(&format!("refs/tags/{rev}")))
        };
        let (kind, id, local_name) = if rev == "HEAD" {
            let Some(id) = refs.get("HEAD") else {
                return Ok(None);
            };
            (Kind::Head, id.clone(), id.clone())
        } else if let Some(id) = refs.get(&format!("refs/heads/{rev}")) {
            (Kind::Branch, id.clone(), format!("{remote}/{rev}"))
        } else if let Some(id) = tag() {
            (Kind::Tag, id.clone(), rev.to_owned())
        } else if is_id(rev) {
            (Kind::Commit, rev.to_lowercase(), rev.to_lowercase())
        } else {
            bail!("No revision matching '{rev}' exists in the remote repository");
        };
        let label = match kind {
            Kind::Head => format!("remote HEAD ({})", short(&id)),
            Kind::Branch | Kind::Tag => format!("{local_name} ({})", short(&id)),
            Kind::Commit => short(&id).to_owned(),
        };
        Ok(Some(Self {
            kind,
            id,
            local_name,
            label,
        }))
    }

    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.id))
    }

    /// What must happen to a branch that tracks `upstream`, and is to follow this.
    pub fn tracking(&self, upstream: Option<&str>) -> Option<Tracking> {
        let name = &self.local_name;
        let (option, effect) = match (self.kind, upstream) {
            (Kind::Branch, Some(upstream)) if upstream == name => return None,
            (Kind::Branch, Some(_)) => (
                format!("--set-upstream-to={name}"),
                format!("updated to {name}"),
            ),
            (Kind::Branch, None) => (
                format!("--set-upstream-to={name}"),
                format!("set to {name}"),
            ),
            (Kind::Tag | Kind::Commit, Some(_)) => ("--unset-upstream".into(), "unset".into()),
            _ => return None,
        };
        Some(Tracking { option, effect })
    }
}

/// A change to what a branch tracks.
pub struct Tracking {
    /// The option of `git branch` that makes it.
    pub option: String,
    /// What follows "Tracking branch was".
    pub effect: String,
}
