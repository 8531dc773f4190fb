//! Taking turns at what is read, changed and written back, so that two edits at once lose neither.
//!
//! A turn is a lock on a byte of one empty, private file in the minion's cache. So it ends with its
//! process, leaves nothing beside what is edited, and is out of reach of whoever can merely open that.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use parking_lot::Mutex;
use saltern_store::OwnFile;
use sha2::{Digest, Sha256};

use crate::{Call, Error, Machine, Result};

/// How long a call waits for its turn before it fails.
const PATIENCE: Duration = Duration::from_secs(600);

/// How long one of the minion's own jobs waits for a tenant before it goes ahead.
const PATIENCE_WITH_TENANTS: Duration = Duration::from_secs(10);

/// The longest pause between two tries.
const POLL: Duration = Duration::from_millis(50);

/// The right to edit one thing, until it is dropped. Calls that are nested in its holder's share it.
#[must_use]
pub struct Turn {
    machine: Arc<Machine>,
    slots: Vec<Slot>,
}

impl Turn {
    /// Waits for the turn at the file with this resolved path. `None` if there is none to hold: this
    /// is a dry run, or the call has it already.
    pub fn at(call: &Call, path: &Path) -> Result<Option<Self>> {
        let key = [b"file", path.as_os_str().as_bytes()];
        Self::take(call, &key, &path.to_string_lossy())
    }

    /// Likewise, at whatever the call's module means by `name`.
    pub fn named(call: &Call, name: &str) -> Result<Option<Self>> {
        let module = call.grant().module().map_or("", |module| &module.name);
        Self::take(call, &[b"name", module.as_bytes(), name.as_bytes()], name)
    }

    fn take(call: &Call, key: &[&[u8]], shown: &str) -> Result<Option<Self>> {
        if call.is_test() {
            return Ok(None);
        }
        let mut turn = Self {
            machine: call.machine().clone(),
            slots: Vec::new(),
        };
        let why = match turn.queue(call, Slot::pair(key), shown) {
            Ok(()) => return Ok((!turn.slots.is_empty()).then_some(turn)),
            // A broken cache must not stop the edit that would mend it.
            Err(Missed::System(error)) => {
                let error = Error::io("lock", turn.machine.settings.turns_file.path().display(), error);
                call.note(&format!("{error}. An edit at the same time may be lost."));
                return Ok(None);
            }
            Err(Missed::TimedOut) => format!(
                "other jobs or states have been editing it for {} minutes. Run this again when they have ended",
                PATIENCE.as_secs() / 60
            ),
            Err(Missed::GaveWay) => "another call is editing it, and may be waiting for something that this one edits. Run this again".into(),
        };
        Err(Error::failed(format!("Cannot edit {shown}: {why}")))
    }

    fn queue(&mut self, call: &Call, [own, shared]: [Slot; 2], shown: &str) -> Result<(), Missed> {
        if call.grant().tenant().is_some() {
            return self.wait_for(shared, PATIENCE);
        }
        self.wait_for(own, PATIENCE)?;
        let turns = &call.machine().turns;
        let patience = match turns.has_passed_a_tenant.load(Relaxed) {
            true => Duration::ZERO,
            false => PATIENCE_WITH_TENANTS,
        };
        match self.wait_for(shared, patience) {
            Err(Missed::TimedOut | Missed::GaveWay) => {
                turns.has_passed_a_tenant.store(true, Relaxed);
                call.note(&format!(
                    "A tenant is still editing {shown}, and was not waited for."
                ));
                Ok(())
            }
            result => result,
        }
    }

    /// Calls that wait for one another in a ring cannot all want a higher slot than those they hold.
    /// So one that wants a lower slot gives way if that slot's holder is waiting too.
    fn wait_for(&mut self, slot: Slot, patience: Duration) -> Result<(), Missed> {
        let (turns, locks) = (&self.machine.turns, &self.machine.settings.turns_file);
        if turns.holders.lock().get(&slot) == Some(&thread::current().id()) {
            return Ok(());
        }
        if !turns.try_take(locks, slot)? {
            let (held, started) = (turns.held_by_this_thread(), Instant::now());
            // These locks end with this descriptor, and the job's other threads see them too.
            let signs = locks.open_in_place()?;
            for held in &held {
                set_lock(&signs, held.sign(), libc::F_RDLCK)?;
            }
            let is_out_of_order = held.iter().any(|&held| held > slot);
            while !turns.try_take(locks, slot)? {
                if is_out_of_order && is_locked(&signs, slot.sign())? {
                    return Err(Missed::GaveWay);
                }
                if started.elapsed() >= patience {
                    return Err(Missed::TimedOut);
                }
                thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), POLL));
            }
        }
        self.slots.push(slot);
        Ok(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        for slot in self.slots.drain(..).rev() {
            self.machine.turns.give_back(slot);
        }
    }
}

/// Why a call did not get its turn.
enum Missed {
    TimedOut,
    GaveWay,
    System(io::Error),
}

impl From<io::Error> for Missed {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

/// The offset of a byte to lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Slot(libc::off_t);

impl Slot {
    /// The slot that only the minion's own jobs take, and the one that tenants take too.
    fn pair(key: &[&[u8]]) -> [Self; 2] {
        let digest = Sha256::digest(key.join(&0));
        let number = (digest.iter()).fold(0, |number, &byte| number << 8 | libc::off_t::from(byte));
        let first = number & libc::off_t::MAX & !3;
        [Self(first), Self(first + 2)]
    }

    /// The byte that its holder locks while it waits for another slot.
    fn sign(self) -> libc::off_t {
        self.0 + 1
    }
}

/// The turns that a job holds. The file's locks keep out other jobs, and `holders` its other threads.
#[derive(Debug, Default)]
pub(crate) struct Turns {
    file: OnceLock<File>,
    holders: Mutex<HashMap<Slot, ThreadId>>,
    has_passed_a_tenant: AtomicBool,
}

impl Turns {
    fn try_take(&self, locks: &OwnFile, slot: Slot) -> io::Result<bool> {
        let mut holders = self.holders.lock();
        let file = match self.file.get() {
            Some(file) => file,
            None => locks
                .open_in_place()
                .map(|file| self.file.get_or_init(|| file))?,
        };
        let is_taken = !holders.contains_key(&slot) && set_lock(file, slot.0, libc::F_WRLCK)?;
        if is_taken {
            holders.insert(slot, thread::current().id());
        }
        Ok(is_taken)
    }

    fn give_back(&self, slot: Slot) {
        let mut holders = self.holders.lock();
        holders.remove(&slot);
        if let Some(file) = self.file.get() {
            let _ = set_lock(file, slot.0, libc::F_UNLCK);
        }
    }

    fn held_by_this_thread(&self) -> Vec<Slot> {
        let (holders, this) = (self.holders.lock(), thread::current().id());
        let own = holders.iter().filter(|(_, holder)| **holder == this);
        own.map(|(slot, _)| *slot).collect()
    }
}

/// Takes one of the `count` turns that the jobs of `tenant` have, for as long as `locks` is open.
pub(crate) fn take_one_of(locks: &File, tenant: &str, count: u64) -> io::Result<bool> {
    for index in 0..count {
        let [slot, _] = Slot::pair(&[b"job", tenant.as_bytes(), &index.to_be_bytes()]);
        if set_lock(locks, slot.0, libc::F_WRLCK)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn byte(offset: libc::off_t, kind: libc::c_int) -> libc::flock {
    libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: offset,
        l_len: 1,
        l_pid: 0,
    }
}

/// False if another descriptor's lock is in the way.
fn set_lock(file: &File, offset: libc::off_t, kind: libc::c_int) -> io::Result<bool> {
    match fcntl(file, FcntlArg::F_OFD_SETLK(&byte(offset, kind))) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn is_locked(file: &File, offset: libc::off_t) -> io::Result<bool> {
    let mut lock = byte(offset, libc::F_WRLCK);
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock))?;
    Ok(libc::c_int::from(lock.l_type) != libc::F_UNLCK)
}
