//! The folder that Saltern is kept in on a target. `bootstrap.sh` has made it, and checked who can write it.
//!
//! | Name | Holds |
//! |---|---|
//! | A digest | That binary as `saltern`, the libraries that were sent for it in `lib`, its Python interpreter, and an empty `job-JID` for each running job |
//! | `new-NONCE` | The same, while it arrives |
//! | `cache` | The minion's cache and journal, unless it uses the machine's |
//!
//! A job holds a shared lock on this folder and on its binary's. What is locked is not removed.

#![expect(
    clippy::disallowed_methods,
    reason = "only this user can write the folder of the running binary"
)]

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use saltern_store::{Folder, OwnFile};

use crate::digest::{digest, is_digest};

/// The folder in the cache for the tree's modules. An installed minion keeps its own elsewhere.
pub(super) const MODULES: &str = "saltern/visiting";

/// What has not arrived in this time never will.
const LONGEST_UPLOAD: Duration = Duration::from_secs(6 * 3600);

pub(super) struct Home {
    pub(super) folder: Folder,
    /// That of the running binary.
    pub(super) digest: String,
    lock: File,
    _own_lock: File,
}

/// A job's id, which no other job here takes until this is dropped.
pub(super) struct Claim {
    pub(super) jid: String,
    file: OwnFile,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.file.remove();
    }
}

impl Home {
    /// That of the running binary.
    pub(super) fn enter() -> io::Result<Self> {
        let (folder, digest) = locate()?;
        let [lock, own_lock] = [folder.handle()?, folder.part(&digest).handle()?];
        // NFS may have no locks on folders.
        let _ = lock.lock_shared().and(own_lock.lock_shared());
        Ok(Self {
            folder,
            digest,
            lock,
            _own_lock: own_lock,
        })
    }

    /// The running binary's folder.
    pub(super) fn own(&self) -> Folder {
        self.folder.part(&self.digest)
    }

    /// Takes `jid`, or else the first of `jid_2` and so on that is free. A roster may have several names for
    /// one machine, and their jobs share a journal.
    pub(super) fn claim(&self, jid: &str, is_recorded: impl Fn(&str) -> bool) -> Claim {
        let try_one = |jid: String| {
            let file = self.own().file(format!("job-{jid}"));
            // On a full disk, the job goes on without the file.
            let is_taken =
                (file.start_log()).is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists);
            (!is_taken)
                .then(|| Claim { jid, file })
                .filter(|it| !is_recorded(&it.jid))
        };
        let others = (2_u64..).map(|number| format!("{jid}_{number}"));
        let mut all = [jid.to_owned()].into_iter().chain(others);
        all.find_map(try_one).expect("there is no end of numbers")
    }

    /// Removes it, and the copies of the tree in `cache`, unless another job is here.
    pub(super) fn wipe(&self, cache: &Folder) -> io::Result<()> {
        let _ = self.lock.unlock();
        clear(&self.folder, &self.digest);
        let is_busy = self.folder.names().iter().any(|it| it.starts_with("new-"));
        if is_busy || is_locked(&self.lock) {
            return Ok(());
        }
        for copies in ["files", MODULES] {
            let _ = fs::remove_dir_all(cache.part(copies).path());
        }
        let path = self.folder.path();
        fs::remove_dir_all(path)?;
        // The folder above may have been made for it, as a thin_dir is. It goes if it is empty.
        if cache.path().starts_with(path) && path.ends_with("saltern-ssh") {
            let _ = path.parent().map(fs::remove_dir);
        }
        Ok(())
    }
}

/// The folder that holds the running binary's, and the name of the latter.
fn locate() -> io::Result<(Folder, String)> {
    let binary = std::env::args_os().next().unwrap_or_default();
    let own = Path::new(&binary).parent();
    let (folder, name) = own
        .and_then(|it| it.parent().zip(it.file_name()?.to_str()))
        .unzip();
    let is_home = |it: &&Path| {
        it.file_name()
            .is_some_and(|it| it.to_string_lossy().starts_with("saltern-ssh"))
    };
    match folder.filter(is_home).zip(name) {
        Some((folder, name)) => Ok((Folder::ambient(folder), name.to_owned())),
        None => Err(io::Error::other("only `saltern ssh` runs this command")),
    }
}

/// Moves the running binary, which has just arrived, to its place. A power cut leaves it whole or absent.
pub(super) fn install(expected: &str) -> io::Result<()> {
    let (folder, name) = locate()?;
    let (new, own) = (folder.part(name), folder.part(expected));
    if digest(&new.file("saltern").open()?)? != expected {
        return Err(io::Error::other("the binary has arrived damaged"));
    }
    let libraries = new.part("lib").names().into_iter().map(|it| ("lib", it));
    for (part, name) in libraries.chain([("", "saltern".to_owned())]) {
        let (from, to) = (new.part(part), own.part(part));
        from.file(&name).open()?.sync_all()?;
        from.open()?.rename(&name, &*to.make()?, &name)?;
    }
    fs::remove_dir_all(new.path())?;
    clear(&folder, expected);
    Ok(())
}

/// Removes the binaries but `kept` that no job is using, and what broken connections have left.
fn clear(folder: &Folder, kept: &str) {
    for name in folder.names().iter().filter(|name| *name != kept) {
        let Ok(handle) = folder.part(name).handle() else {
            continue;
        };
        let age = || folder.file(name).age();
        let is_stale = name.starts_with("new-") && age().is_some_and(|age| age > LONGEST_UPLOAD);
        if is_stale || is_digest(name) && !is_locked(&handle) {
            // The next install tries again.
            let _ = fs::remove_dir_all(folder.part(name).path());
        }
    }
}

/// Whether a job holds `folder`. If none does, this process now has it to itself.
fn is_locked(folder: &File) -> bool {
    matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))
}
