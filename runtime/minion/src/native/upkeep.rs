//! The `saltutil` functions that look after the minion's cache and keys.

use std::io::ErrorKind;
use std::time::Duration;

use saltern_policy::{Capability, Request};
use saltern_store::Folder;
use saltern_value::{Value, dict};

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job_cache;

/// The folders of the cache whose contents can be had again. The journal and the backups cannot.
const FETCHED: [&str; 4] = ["extrn_files", "files", "localfiles", job_cache::FOLDER];

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Native] = &[
    native("clear_cache()",
        "Removes the cached files, the synced modules and the cached jobs. The journal and the backups stay.", clear_cache),
    native("clear_job_cache(hours=)", "Removes the cached jobs that are older than this, by default 24 hours.", clear_job_cache),
    native("find_cached_job(jid)", "The result of a job that the option `cache_jobs` has kept.", find_cached_job),
    native("regen_keys()",
        "Removes the minion's key pair, and the master's key that it trusts. The next sign-in makes a new pair.", regen_keys),
    native("revoke_auth(preserve_minion_cache=)", "Has the master delete this minion's key.", revoke_auth),
];

/// Empties a folder of those entries that `is_old` picks.
fn remove_from(folder: &Folder, is_old: impl Fn(&str) -> bool) -> Result<()> {
    for name in folder.names().iter().filter(|name| is_old(name)) {
        let removed = folder
            .open()
            .and_then(|dir| match dir.symlink_metadata(name)?.is_dir() {
                true => dir.remove_dir_all(name),
                false => dir.remove_file(name),
            });
        if let Some(error) = removed.err().filter(|it| it.kind() != ErrorKind::NotFound) {
            return Err(Error::file("remove", &folder.path().join(name), error));
        }
    }
    Ok(())
}

fn clear_cache(caller: &Caller, _: &Args) -> Result<Value> {
    caller.clear_as_operator("saltutil.clear_cache", "cleared the cache")?;
    let fetched = FETCHED.map(|name| caller.job.cache.part(name));
    for folder in fetched.iter().chain([&caller.registry().synced_dir()]) {
        remove_from(folder, |_| true)?;
    }
    caller.job.reload_modules();
    Ok(true.into())
}

fn clear_job_cache(caller: &Caller, args: &Args) -> Result<Value> {
    let hours = args.text("hours", "24").parse::<f64>().ok();
    let age = hours.and_then(|hours| Duration::try_from_secs_f64(hours * 3600.0).ok());
    let age = age.ok_or_else(|| Error::Arguments("Argument 'hours' must be a number".into()))?;
    caller.clear_as_operator("saltutil.clear_job_cache", "removed old jobs")?;
    let folder = caller.job.cache.part(job_cache::FOLDER);
    remove_from(&folder, |name| {
        folder.file(name).age().is_some_and(|found| found > age)
    })?;
    Ok(true.into())
}

fn find_cached_job(caller: &Caller, args: &Args) -> Result<Value> {
    caller.check_operator("saltutil.find_cached_job")?;
    let (cache, jid) = (&caller.job.cache, args.text("jid", ""));
    let missing = || match caller.job.flag("cache_jobs") {
        true => format!(
            "Local jobs cache directory {}/{jid} not found",
            cache.part(job_cache::FOLDER).path().display()
        ),
        false => {
            "Local jobs cache directory not found; you may need to enable cache_jobs on this minion"
                .into()
        }
    };
    Ok(job_cache::find(cache, &jid)?.unwrap_or_else(|| missing().into()))
}

/// The key that vouches for masters stays: nothing could bring it back.
fn regen_keys(caller: &Caller, _: &Args) -> Result<Value> {
    const NAME: &str = "saltutil.regen_keys";
    const KEYS: [&str; 3] = ["minion.pem", "minion.pub", "minion_master.pub"];
    caller.check_operator(NAME)?;
    let folder = caller.job.minion.config.pki_dir();
    for key in KEYS {
        (caller.call).check_bounds(&Request::path(Capability::Write, &folder.join(key)))?;
    }
    caller.clear_as_operator(NAME, "removed the keys")?;
    remove_from(&Folder::ambient(folder), |name| KEYS.contains(&name))?;
    Ok(Value::None)
}

fn revoke_auth(caller: &Caller, args: &Args) -> Result<Value> {
    let clearance =
        caller.clear_as_operator("saltutil.revoke_auth", "asked the master to delete the key")?;
    let master = caller.job.master.as_deref();
    let master =
        master.ok_or_else(|| Error::failed("Cannot revoke the key: this job has no master"))?;
    let load = dict! { "preserve_minion_cache" => args.flag("preserve_minion_cache", false) };
    // A master without `allow_minion_key_revoke` sends the request back.
    Ok(master
        .tell(&clearance, "revoke_auth", load)?
        .eq(&Value::from(true))
        .into())
}
