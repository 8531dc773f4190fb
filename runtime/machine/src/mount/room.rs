//! A tenant's tmpfs mounts. They take memory and outlast the job, so together they have its `memory` once.

use std::collections::BTreeMap;
use std::path::Path;

use saltern_policy::{Capability, Reason, Request};

use super::table;
use crate::{Call, Error, Result};

/// The kernel counts a tmpfs in pages.
const PAGE: u64 = 4096;

/// About what the kernel needs for one file, besides its contents.
const INODE: u64 = 1024;

/// Judges the `settings` of a new tmpfs at `point`, and adds the bounds that they lack.
pub(super) fn fit(call: &Call, point: &Path, settings: &mut Vec<(String, String)>) -> Result<()> {
    let Some(share) = call.grant().share() else {
        return Ok(());
    };
    // A larger one in its paths is the owner's. One that is bound elsewhere is listed twice.
    let own = |mount: table::Entry| {
        let size = (mount.super_options.iter()).find_map(|it| it.strip_prefix("size="));
        let size = amount(size?).filter(|&size| size <= share.memory)?;
        let is_own = call.bounds_allow(&Request::path(Capability::Write, &mount.point));
        (mount.fstype == "tmpfs" && is_own).then_some((mount.minor, size))
    };
    let taken = BTreeMap::from_iter(table::mounts()?.into_iter().filter_map(own));
    let left = share.memory.saturating_sub(taken.values().sum()) / PAGE * PAGE;

    let mut setting = |name: &str, usual: u64| match settings.iter().rfind(|it| it.0 == name) {
        Some((_, text)) => amount(text).ok_or_else(|| {
            Error::failed(format!(
                "The option {name}={text} must be an amount, such as 16m"
            ))
        }),
        None => {
            settings.push((name.to_owned(), usual.to_string()));
            Ok(usual)
        }
    };
    let size = setting("size", left)?;
    let inodes = setting("nr_inodes", (size / PAGE).max(4))?;
    // To the kernel, 0 means no bound.
    let room = if !(1..=left).contains(&size) {
        format!("{left} more bytes")
    } else if !(1..=left / INODE).contains(&inodes) {
        format!("{} more files", left / INODE)
    } else {
        return Ok(());
    };
    let name = &share.tenant;
    let rule = format!("the memory limit of tenant {name} leaves its tmpfs mounts {room}");
    let request = Request::path(Capability::Mount, point);
    let denial = call.grant().deny(&request, Reason::Bounds, rule);
    call.enforce(Err(
        denial.with_remedy(format!("raise tenants.{name}.limits.memory"))
    ))
}

/// As the kernel reads it: a number, which may end in a unit, or a share of the machine's memory.
fn amount(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let factor = match unit.to_ascii_lowercase().as_str() {
        "" => 1,
        "k" => 1 << 10,
        "m" => 1 << 20,
        "g" => 1 << 30,
        "t" => 1 << 40,
        "%" => {
            let machine = rustix::system::sysinfo();
            (machine.totalram as usize / 100 * machine.mem_unit as usize) as u64
        }
        _ => return None,
    };
    Some(digits.parse::<u64>().ok()?.saturating_mul(factor))
}
