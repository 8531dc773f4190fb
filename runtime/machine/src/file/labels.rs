//! SELinux labels for what a job makes.
//!
//! The kernel labels a new file by its folder and its first name, which here is a temporary one. So the
//! paths are collected, and `restorecon` gives them the labels that the system's policy has for them.
//! A file that is replaced keeps its label with its other attributes.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::{Kind, path_from_text};
use crate::Call;
use crate::journal::{Node, Step};
use crate::process::Tools;

/// The bytes of paths that one run of `restorecon` takes. Linux allows a command at least 128 KiB.
const MOST_BYTES: usize = 96 << 10;

/// Whether SELinux is on. A permissive system needs its labels too, for the day that it enforces them.
pub(super) fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| Path::new("/sys/fs/selinux/enforce").exists());
    *IS_ON
}

/// The paths that wait for their labels.
#[derive(Debug, Default)]
pub(crate) struct Unlabelled(Mutex<Vec<PathBuf>>);

impl Unlabelled {
    /// Takes note of what `steps` have made.
    pub(crate) fn note(&self, steps: &[Step]) {
        for step in steps.iter().filter(|_| is_on()) {
            match step {
                Step::Set {
                    path,
                    before,
                    after: Some(after),
                    ..
                } if is_new(before.as_ref(), after) => {
                    self.0.lock().push(path_from_text(path));
                }
                Step::Set { .. } => {}
                Step::Move { from, to, .. } => {
                    let (from, to) = (path_from_text(from), path_from_text(to));
                    for path in self.0.lock().iter_mut() {
                        if let Ok(rest) = path.strip_prefix(&from) {
                            *path = to.iter().chain(rest).collect();
                        }
                    }
                }
            }
        }
    }
}

/// A hard link is one more name of a file that has its label.
fn is_new(before: Option<&Node>, after: &Node) -> bool {
    let is_hard_link = after.kind == Kind::File && after.links > 0;
    !is_hard_link && before.is_none_or(|old| old.kind != after.kind || old.kind == Kind::Symlink)
}

impl Call {
    /// Labels the files, folders and links that the job has made since the last time. A failure is a note.
    pub fn label_new_files(&self) {
        // It is held throughout, so that a parallel state does not end while its files are being labelled.
        let mut waiting = self.machine().unlabelled.0.lock();
        while !waiting.is_empty() {
            let mut bytes = 0;
            let fits = |path: &&PathBuf| {
                bytes += path.as_os_str().len() + 1 + size_of::<usize>();
                bytes <= MOST_BYTES
            };
            let count = waiting.iter().take_while(fits).count().max(1);
            if let Err(error) = self.restorecon(waiting.drain(..count)) {
                self.note(&format!(
                    "New files may lack their SELinux labels, since restorecon failed: {error}"
                ));
            }
        }
    }

    fn restorecon(&self, paths: impl Iterator<Item = PathBuf>) -> io::Result<String> {
        // With `-i`, a path that has gone since is no error.
        (Tools::new(self)
            .tool("restorecon")
            .args(["-i", "--"])
            .args(paths))
        .read()
    }
}
