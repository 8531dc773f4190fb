//! Mounts and swap. `wit/mount.wit` has the contract.
//!
//! A call that may write anywhere, or may run the program anyway, gets `mount`, `umount` and `swapon`.
//! Any other gets the little that [`plain`] can make without them.

mod plain;
mod room;
pub(crate) mod syscalls;
pub(crate) mod table;

use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Reason, Request};

use self::plain::Plain;
pub use self::table::{Entry, Swap};
use crate::file::mounting;
use crate::file::place::Place;
use crate::process::Tools;
use crate::{Call, Error, Result};

/// What to mount.
#[derive(Clone, Debug)]
pub struct Spec {
    /// Where.
    pub point: PathBuf,
    /// What, unless `/etc/fstab` is to say.
    pub source: Option<String>,
    /// The file system's type.
    pub fstype: Option<String>,
    /// Options for `mount -o`.
    pub options: Vec<String>,
}

impl Spec {
    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|it| it == option)
    }
}

/// How a mount that has been permitted is made.
enum Way {
    Program(Vec<String>),
    Plain(Box<Plain>),
}

/// The mounts at the paths on which the call has `stat`.
pub fn list(call: &Call) -> Result<Vec<Entry>> {
    let mut all = table::mounts()?;
    all.retain(|entry| call.allows(&Request::path(Capability::Stat, &entry.point)));
    Ok(all)
}

/// The swap areas on which the call has `stat`.
pub fn list_swaps(call: &Call) -> Result<Vec<Swap>> {
    let mut all = table::swaps()?;
    all.retain(|swap| call.allows(&Request::path(Capability::Stat, &swap.path)));
    Ok(all)
}

/// Judges a [`mount`] without doing it.
pub fn plan_mount(call: &Call, spec: &Spec) -> Result<()> {
    plan(call, spec).map(drop)
}

/// Mounts something. Needs `mount`.
pub fn mount(call: &Call, spec: &Spec) -> Result<()> {
    let (point, way) = plan(call, spec)?;
    call.effect(&Request::path(Capability::Mount, &point.path), |effect| {
        // The options may hold a password.
        let verb = if spec.has("remount") {
            "remount"
        } else {
            "mount"
        };
        effect.after(format!(
            "{verb} {}",
            spec.source.as_deref().unwrap_or("by /etc/fstab")
        ));
        match &way {
            Way::Program(words) => run(call, words),
            Way::Plain(plain) => plain
                .attach(&point)
                .map_err(|error| point.error("mount", error)),
        }
    })
}

fn plan(call: &Call, spec: &Spec) -> Result<(Place, Way)> {
    let point = Place::checked(call, Capability::Mount, &spec.point, true)?;
    mounting::check_point(call, &point.path)?;
    let mut words = vec!["mount".to_owned()];
    let mut add = |option: &str, value: String| words.extend([option.to_owned(), value]);
    if let Some(fstype) = &spec.fstype {
        add("-t", fstype.clone());
    }
    if !spec.options.is_empty() {
        add("-o", spec.options.join(","));
    }
    match spec.source.as_deref() {
        // `mount` would follow a link that anyone has planted.
        Some(folder) if spec.has("bind") || spec.has("rbind") => {
            let folder = Place::checked(call, Capability::Stat, folder.as_ref(), true)?;
            add("--source", word(&folder.path)?);
        }
        Some(source) => add("--source", source.to_owned()),
        None => {}
    }
    add("--target", word(&point.path)?);
    if may_run(call, &words) {
        return Ok((point, Way::Program(words)));
    }
    let way = match plain::Wish::of(spec) {
        Ok(wish) => Way::Plain(Box::new(wish.permit(call, &point)?)),
        Err(rule) => refuse(call, &point.path, &words, &rule).map(|()| Way::Program(words))?,
    };
    Ok((point, way))
}

/// Takes away the topmost mount at `point`. Needs `mount`.
pub fn unmount(call: &Call, point: &Path, lazy: bool) -> Result<()> {
    // A listed point has no link in it, and asking about it would hang if its server is gone.
    let path = match table::mounts()?
        .into_iter()
        .find(|entry| entry.point == point)
    {
        Some(entry) => entry.point,
        None => Place::reach(call, Capability::Mount, point, true)?.path,
    };
    let request = Request::path(Capability::Mount, &path);
    call.check(&request)?;
    mounting::check_point(call, &path)?;
    let mut words = vec!["umount".to_owned()];
    words.extend(lazy.then(|| "-l".to_owned()));
    words.push(word(&path)?);
    let plain = match may_run(call, &words) {
        true => None,
        false => Some(mounting::whole(call, &path, false)?),
    };
    call.effect(&request, |effect| {
        effect.after("unmount");
        match &plain {
            Some(place) => {
                syscalls::detach(place, lazy).map_err(|error| place.error("unmount", error))
            }
            None => run(call, &words),
        }
    })
}

/// Starts to swap to a device or file. Needs `mount`.
pub fn swap_on(call: &Call, path: &Path, priority: Option<i32>) -> Result<()> {
    let priority = priority.map(|priority| format!("--priority={priority}"));
    swap(call, "swapon", priority, path)
}

/// Stops that. Needs `mount`.
pub fn swap_off(call: &Call, path: &Path) -> Result<()> {
    swap(call, "swapoff", None, path)
}

fn swap(call: &Call, program: &str, option: Option<String>, path: &Path) -> Result<()> {
    let path = Place::checked(call, Capability::Mount, path, true)?.path;
    let mut words = vec![program.to_owned()];
    words.extend(option.into_iter().chain([word(&path)?]));
    if !may_run(call, &words) {
        refuse(
            call,
            &path,
            &words,
            "swap holds the memory of every process",
        )?;
    }
    call.effect(&Request::path(Capability::Mount, &path), |effect| {
        effect.after(program);
        run(call, &words)
    })
}

/// Whether running `words` as root gives the call nothing that the policy keeps from it. A tenant's
/// `commands` are for its own user, and so never count.
fn may_run(call: &Call, words: &[String]) -> bool {
    let request = Request::command(Capability::Change, words);
    let may = !call.grant().is_bounded(Capability::Write)
        || call.grant().tenant().is_none() && call.bounds_allow(&request);
    if may {
        // A policy that is learned from this job bounds `write`, and so must list the program.
        call.machine().journal.used(call.grant(), &request);
    }
    may
}

/// Denies what only the program in `words` could do, unless the policy is not enforced.
fn refuse(call: &Call, path: &Path, words: &[String], rule: &str) -> Result<()> {
    let denial = call.grant().deny(
        &Request::path(Capability::Mount, path),
        Reason::Bounds,
        rule,
    );
    call.enforce(Err(denial.with_remedy(match call.grant().tenant() {
        Some(_) => "leave it to the minion's own states".to_owned(),
        None => format!("add '{} **' to commands, which amounts to root", words[0]),
    })))
}

fn run(call: &Call, words: &[String]) -> Result<()> {
    Tools::new(call)
        .tool(&words[0])
        .args(&words[1..])
        .say()
        .map(drop)
}

fn word(path: &Path) -> Result<String> {
    let word = path.to_str().map(str::to_owned);
    word.ok_or_else(|| Error::failed(format!("Cannot use {}: it is not UTF-8", path.display())))
}
