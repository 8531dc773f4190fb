//! What a call may do in its private temporary folders, and what nobody else may.
//!
//! Such a folder needs no entry, and is open in a dry run. So it holds only plain files and folders, and
//! nothing in it is run.

use std::path::Path;
use std::sync::Arc;

use super::Grant;
use crate::{Capability, Denial, Object, Reason, Request};

/// How the name of the folder around each private temporary folder begins. By that, a job also knows
/// those of other jobs.
pub const PRIVATE_PREFIX: &str = "saltern-private-";

impl Grant {
    /// The same grant with one more private temporary folder, which the calls that it makes have too.
    /// `folder` is a real path, directly in a folder that is named with [`PRIVATE_PREFIX`].
    #[must_use]
    pub fn with_temporary(&self, folder: Arc<Path>) -> Self {
        let mut grant = self.clone();
        grant.temporary.push(folder);
        grant
    }

    /// The same grant with none.
    #[must_use]
    pub fn without_temporary(&self) -> Self {
        Self {
            temporary: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether the resolved `path` is one of its temporary folders, or lies in one.
    pub fn is_temporary(&self, path: &Path) -> bool {
        self.temporary.iter().any(|folder| is_in(path, folder))
    }

    /// Whether a temporary folder allows `request`, which then concerns neither the policy nor the journal.
    pub fn is_private_matter(&self, request: &Request<'_>) -> bool {
        use Capability::*;
        let Object::Path(path) = request.object else {
            return false;
        };
        let allows = |folder: &Arc<Path>| match request.capability {
            Stat => is_in(path, folder) || folder.starts_with(path),
            Read => is_in(path, folder),
            Write | Parents | Chown | ReadKey | UseKey => is_in(path, folder) && path != &**folder,
            _ => false,
        };
        self.temporary.iter().any(allows)
    }

    /// Refuses what else there is to do with a temporary folder, its own or another's.
    pub(crate) fn check_temporary(&self, request: &Request<'_>) -> Result<(), Box<Denial>> {
        let is_private =
            |program: &str| program.contains(PRIVATE_PREFIX) && self.is_bounded(Capability::Change);
        let runs_from_one = match (request.capability, request.object) {
            (_, Object::Command([program, ..])) => is_private(program),
            (Capability::Shell, Object::Name(line)) => {
                line.split_whitespace().next().is_some_and(is_private)
            }
            _ => false,
        };
        let rule = match request.object {
            _ if runs_from_one => "no program is run from a library's temporary folder",
            Object::Path(path) if self.is_temporary(path) => {
                "its temporary folder stays as it is, and holds only plain files and folders"
            }
            Object::Path(path) if is_anothers(request.capability, path) && self.is_confined() => {
                "it lies in the private temporary folder of a library or a program"
            }
            _ => return Ok(()),
        };
        Err(self.deny(request, Reason::Protected, rule))
    }
}

fn is_in(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder) && path.iter().all(|part| part != "..")
}

/// Whoever lists `/tmp` may still look at what that holds.
fn is_anothers(capability: Capability, path: &Path) -> bool {
    let skipped = usize::from(capability == Capability::Stat);
    (path.iter().rev().skip(skipped))
        .any(|part| (part.as_encoded_bytes()).starts_with(PRIVATE_PREFIX.as_bytes()))
}
