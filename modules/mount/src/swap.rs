//! Swap.

use saltern_sdk::mount::{self, Swap};
use saltern_sdk::{
    Map, Outcome, Result, ResultExt, Value, bail, context, file, function, json, state,
};

use crate::device::{self, BLKID};
use crate::fstab::{Entry, Fstab, escape};
use crate::mounted::failed;
use crate::options::Options;

fn describe(swap: &Swap) -> Map {
    let numbers = [
        ("size", swap.size.to_string()),
        ("used", swap.used.to_string()),
    ];
    let fields = [("type", swap.kind.clone())]
        .into_iter()
        .chain(numbers)
        .chain([("priority", swap.priority.to_string())]);
    fields
        .map(|(name, text)| (name.to_owned(), text.into()))
        .collect()
}

fn resolve(name: &str) -> Result<String> {
    if !name.starts_with('/') {
        bail!("Swap {name} is not an absolute path: for a UUID, use /dev/disk/by-uuid/");
    }
    file::resolve(name)
}

fn find(name: &str) -> Result<Option<Swap>> {
    let real = resolve(name)?;
    Ok(mount::list_swaps()?
        .into_iter()
        .find(|swap| swap.path == real))
}

/// The swap areas that are in use.
#[function(needs(stat("/**")))]
fn swaps() -> Result<Map> {
    let all = mount::list_swaps()?;
    Ok(all
        .iter()
        .map(|it| (escape(&it.path), describe(it).into()))
        .collect())
}

/// Starts to swap to a device or file.
#[function(needs(mount("{name}")))]
fn swapon(
    /// The device or file.
    name: String,
    /// Higher ones are used first.
    priority: Option<i32>,
) -> Result<Value> {
    let is_new = find(&name)?.is_none();
    if is_new {
        mount::swap_on(&name, priority)?;
    }
    Ok(find(&name)?.map_or(
        json!({}),
        |it| json!({"stats": describe(&it), "new": is_new}),
    ))
}

/// Stops swapping to a device or file. Gives `None` if it was not in use.
#[function(needs(mount("{name}")))]
fn swapoff(
    /// The device or file.
    name: String,
) -> Result<Option<bool>> {
    find(&name)?
        .map(|swap| mount::swap_off(&swap.path).map(|()| true))
        .transpose()
}

/// Whether the fstab has a line for the swap area at `real`, under any of its names.
fn is_listed(fstab: &Fstab, real: &str) -> bool {
    let mut lines = fstab.entries().filter(|(_, entry)| entry.is_swap());
    lines.any(|(_, entry)| {
        device::paths(&entry.device).is_ok_and(|all| all.iter().any(|it| it == real))
    })
}

/// Keeps a swap area in use, and in the fstab.
#[state(needs(
    mount("{name}"),
    write("{config}", when = "persist"),
    stat("/**"),
    BLKID
))]
fn swap(
    /// The device or file.
    name: String,
    /// Keep it in the fstab. A line that is there keeps its options.
    #[arg(default = true)]
    persist: bool,
    /// The fstab.
    #[arg(default = "/etc/fstab")]
    config: String,
) -> Result<Outcome> {
    let real = resolve(&name)?;
    let fstab = persist.then(|| Fstab::open(&config)).transpose()?;
    let mut fstab = fstab.filter(|it| !is_listed(it, &real));
    if let Some(fstab) = &mut fstab {
        fstab.set(
            &Entry::new(&name, "none", "swap", &Options::default(), [0, 0])?,
            None,
        );
        fstab.plan()?;
    }
    let mut outcome = match (find(&name)?, context::is_test()) {
        (Some(_), true) if fstab.is_some() => {
            return Outcome::pending(format!(
                "Swap {name} is set to be added to the fstab and to be activated"
            ))
            .into();
        }
        (Some(_), _) => Outcome::succeeded(format!("Swap {name} already active")),
        (None, true) => {
            return Outcome::pending(format!("Swap {name} is set to be activated")).into();
        }
        (None, false) => {
            mount::swap_on(&name, None).context(format_args!("Swap {name} failed to activate"))?;
            let changes = find(&name)?.as_ref().map(describe).unwrap_or_default();
            Outcome::succeeded(format!("Swap {name} activated")).with_changes(changes)
        }
    };
    match fstab.map(|it| it.save()) {
        None => Ok(outcome),
        Some(Err(error)) => failed(error, outcome),
        Some(Ok(())) => {
            outcome.comment += ". Added new entry to the fstab.";
            Ok(outcome.change("persist", "new"))
        }
    }
}
