//! A library's private temporary folder. The grant decides what may be done in it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::Errno;
use saltern_policy::{Capability, PRIVATE_PREFIX, Reason, Request};
use tempfile::TempDir;

use super::name::random_name;
use super::place::Place;
use super::walk::walk;
use crate::call::BLOCK;
use crate::{Call, Error, Result};

/// What a confined library's may hold, unless it has a `disk` limit. `/tmp` is often memory.
const CAPACITY: u64 = 256 << 20;

/// A folder in which a call that is [`within`](Call::within) it reads and writes with no grant, in a dry
/// run too, and unjournaled. It is removed with its last clone, or after a kill by the next run.
///
/// It has a random name, in a folder that nobody can list. So a program that runs as another user
/// reaches a file whose path it is given, and no user finds one otherwise.
#[derive(Clone, Debug)]
pub struct TemporaryFolder(Arc<Folder>);

#[derive(Debug)]
struct Folder {
    path: Arc<Path>,
    /// The module that it is for, and the most bytes that it may hold.
    limit: Option<(String, u64)>,
    /// At least what has been put in it and is still there.
    used: Mutex<u64>,
    _outer: TempDir,
}

impl TemporaryFolder {
    /// A new one for the module that holds `call`.
    pub fn new(call: &Call) -> Result<Self> {
        let parent = std::env::temp_dir();
        let make = || {
            let leftovers = &call.machine().leftovers;
            let outer = leftovers.named_folder(&parent.canonicalize()?, PRIVATE_PREFIX)?;
            let path = outer.path().join(random_name("")?);
            fs::create_dir(&path)?;
            for folder in [&path, outer.path()] {
                fs::set_permissions(folder, Permissions::from_mode(0o711))?;
            }
            io::Result::Ok((path, outer))
        };
        let (path, outer) = make()
            .map_err(|error| Error::io("make a temporary folder in", parent.display(), error))?;
        let grant = call.grant();
        let bytes = (grant.limits().disk).or(grant.is_confined().then_some(CAPACITY));
        Ok(Self(Arc::new(Folder {
            path: path.into(),
            limit: grant.module().map(|it| it.name.clone()).zip(bytes),
            used: Mutex::new(0),
            _outer: outer,
        })))
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn shared_path(&self) -> Arc<Path> {
        self.0.path.clone()
    }

    /// Counts `bytes` for `path` against what it may hold. It outlasts a call, and so a call's limit.
    pub(crate) fn charge(&self, call: &Call, path: &Path, bytes: u64) -> Result<()> {
        let Some((module, limit)) = &self.0.limit else {
            return Ok(());
        };
        let mut used = self.0.used.lock();
        if used.saturating_add(bytes) > *limit {
            *used = self.measure(call)?;
        }
        if used.saturating_add(bytes) > *limit {
            let rule = format!("the temporary folder of {module} holds at most {limit} bytes");
            let request = Request::path(Capability::Write, path);
            let denial = call.grant().deny(&request, Reason::Bounds, rule);
            let remedy = format!("raise modules.{module}.limits.disk");
            call.enforce(Err(denial.with_remedy(remedy)))?;
        }
        *used = used.saturating_add(bytes);
        Ok(())
    }

    fn measure(&self, call: &Call) -> Result<u64> {
        let mut bytes = 0u64;
        let folder = Place::reach(call, Capability::Stat, self.path(), false)?;
        walk(call, &folder, &mut |place| {
            let size = place.found.as_ref().map_or(0, |found| found.size);
            bytes = bytes.saturating_add(size.max(BLOCK));
            Ok(())
        })?;
        Ok(bytes)
    }
}

/// Whether no edge of a temporary folder lies between two places. What is on one side of that is judged
/// and journaled, and what is on the other is not.
pub(super) fn is_same_side(call: &Call, one: &Place, other: &Place) -> bool {
    call.grant().is_temporary(&one.path) == call.grant().is_temporary(&other.path)
}

/// Fails to `action` a file across such an edge, as between two file systems.
pub(super) fn check_same_side(call: &Call, action: &str, from: &Place, to: &Place) -> Result<()> {
    match is_same_side(call, from, to) {
        true => Ok(()),
        false => Err(to.error(action, Errno::XDEV)),
    }
}
