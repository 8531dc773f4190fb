//! What a job has changed, for those who hold answers that were given before.
//!
//! A job can change its own master's files: it may run on the master, tell it something, or run a
//! program that does. Writing a plain file can change only the file of that name or inode.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use saltern_policy::{Nature, Request};

use crate::file::{Kind, path_from_text};
use crate::journal::{Node, Step};
use crate::{Call, Machine};

/// A job's changes since [`Machine::footprint`] was first called.
#[derive(Debug, Default)]
pub struct Footprint {
    upheavals: AtomicU64,
    touched: Mutex<Touched>,
}

/// The plain files that have changed, each with the [`Footprint::moment`] after its last change.
#[derive(Debug, Default)]
struct Touched {
    count: u64,
    names: HashMap<OsString, u64>,
    inodes: HashMap<u64, u64>,
}

impl Machine {
    /// What the job changes from now on, or from the first call.
    pub fn footprint(&self) -> &Footprint {
        self.footprint.get_or_init(Footprint::default)
    }
}

impl Footprint {
    /// How many changes may have done anything to any file.
    pub fn upheavals(&self) -> u64 {
        self.upheavals.load(Relaxed)
    }

    /// How many others there have been.
    pub fn moment(&self) -> u64 {
        self.touched.lock().count
    }

    /// Whether one of those since `moment` was to a file of this name or inode, wherever that is.
    pub fn has_touched(&self, moment: u64, name: &OsStr, inode: Option<u64>) -> bool {
        let Touched { names, inodes, .. } = &*self.touched.lock();
        let last = names.get(name).max(inode.and_then(|it| inodes.get(&it)));
        last.is_some_and(|last| *last > moment)
    }

    pub(crate) fn saw(&self, call: &Call, requests: &[Request<'_>], steps: &[Step]) {
        let only_looks = |request: &Request<'_>| request.capability.nature() == Nature::Look;
        if steps.is_empty() && !call.is_condition() && !requests.iter().all(only_looks) {
            self.upheavals.fetch_add(1, Relaxed);
        }
        let kind = |node: &Option<Node>| node.as_ref().map(|node| node.kind);
        for step in steps {
            match step {
                Step::Set {
                    path,
                    before,
                    after,
                    ..
                } if is_contained(kind(before), kind(after)) => {
                    let Touched {
                        count,
                        names,
                        inodes,
                    } = &mut *self.touched.lock();
                    *count += 1;
                    names.extend(
                        path_from_text(path)
                            .file_name()
                            .map(|it| (it.into(), *count)),
                    );
                    inodes.extend(before.as_ref().and_then(|node| Some((node.inode?, *count))));
                }
                _ => _ = self.upheavals.fetch_add(1, Relaxed),
            }
        }
    }
}

/// Whether a change from one kind to another leaves what all other paths lead to.
fn is_contained(before: Option<Kind>, after: Option<Kind>) -> bool {
    use Kind::{Directory, File};
    matches!(
        (before, after),
        (None | Some(File), None | Some(File | Directory)) | (Some(Directory), Some(Directory))
    )
}
