//! The `host` states.

use saltern_lines::{Line, Word};
use saltern_sdk::{Outcome, Result, Status, bail, context, json, state};

use crate::table::{Table, WRITE};

/// Keeps a name for one or more addresses.
#[state(name = "host.present", needs(WRITE))]
fn present(
    /// The host's name.
    name: Word,
    /// Its address, or a list of them.
    ip: Vec<Word>,
    /// A comment for the end of each address's line.
    comment: Option<Line>,
    /// Take the name from every other address.
    clean: bool,
) -> Result<Outcome> {
    if ip.is_empty() {
        bail!("Argument 'ip' is required");
    }
    let mut table = Table::read()?;
    let mut outcome = Outcome::succeeded("");
    let mut comments = Vec::new();
    // Each has its key in `changes`, the address, what changed, and the dry and real comments.
    let mut edits = Vec::new();
    let comment = comment.filter(|comment| !comment.is_empty());
    for address in &ip {
        let (address, count) = (address.to_string(), edits.len());
        if table.add(&address, &name)? {
            let says = [
                format!("Host {name} ({address}) would be added"),
                format!("Added host {name} ({address})"),
            ];
            edits.push(("added", address.clone(), &*name, says));
        }
        if let Some(comment) = comment
            .as_deref()
            .filter(|comment| table.comment(&address, comment))
        {
            let says = [
                format!("Comment for {address} ({comment}) would be added"),
                format!("Set comment for host {address} ({comment})"),
            ];
            edits.push(("comment_added", address.clone(), comment, says));
        }
        if edits.len() == count {
            comments.push(format!("Host {name} ({address}) already present"));
        }
    }
    let others = table
        .entries()
        .filter(|entry| entry.has(&name) && !ip.iter().any(|own| entry.is_for(own)));
    for address in Vec::from_iter(others.map(|entry| entry.address.to_owned())) {
        if !clean {
            outcome = outcome.warn(format!("Host {name} present for IP address {address}. Set 'clean' to True to remove it there, or add {address} to 'ip'."));
        } else if table.remove(&address, &name) {
            let says = [
                format!("Host {name} ({address}) would be removed"),
                format!("Removed host {name} ({address})"),
            ];
            edits.push(("removed", address, &name, says));
        }
    }

    if !context::is_test() {
        table.save()?;
    } else if !edits.is_empty() {
        outcome.status = Status::Pending;
    }
    for (key, address, what, [would, did]) in edits {
        outcome.changes.entry(key).or_insert(json!({}))[address] = json!([what]);
        comments.push(if context::is_test() { would } else { did });
    }
    outcome.comment = comments.join("\n");
    Ok(outcome)
}

/// Keeps a name away from one or more addresses.
#[state(name = "host.absent", needs(WRITE))]
fn absent(
    /// The host's name.
    name: Word,
    /// The address, or a list of them.
    ip: Vec<Word>,
) -> Result<Outcome> {
    if ip.is_empty() {
        bail!("Argument 'ip' is required");
    }
    let mut table = Table::read()?;
    let mut removed = false;
    let comments = ip.iter().map(|address| {
        let had = table.remove(address, &name);
        removed |= had;
        match (had, context::is_test()) {
            (false, _) => format!("Host {name} ({address}) already absent"),
            (true, true) => format!("Host {name} ({address}) needs to be removed"),
            (true, false) => format!("Removed host {name} ({address})"),
        }
    });
    let comment = Vec::from_iter(comments).join("\n");
    match (removed, context::is_test()) {
        (false, _) => Ok(Outcome::succeeded(comment)),
        (true, true) => Ok(Outcome::pending(comment)),
        (true, false) => table
            .save()
            .map(|()| Outcome::succeeded(comment).change("host", &*name)),
    }
}

/// Keeps an address with exactly these names.
#[state(name = "host.only", needs(WRITE))]
fn only(
    /// The address.
    name: Word,
    /// Its names, in order. With an empty list, the address is removed.
    hostnames: Option<Vec<Line>>,
) -> Result<Outcome> {
    let hostnames = hostnames.ok_or("Argument 'hostnames' is required")?;
    let names: Vec<_> = hostnames
        .iter()
        .flat_map(|names| names.split_whitespace())
        .collect();
    names
        .iter()
        .try_for_each(|name| Word::new(name).map(drop))?;
    let mut table = Table::read()?;
    let (old, new) = (table.names(&name).join(" "), names.join(" "));
    if old == new {
        return Ok(Outcome::succeeded(format!(
            "IP address {name} already set to \"{new}\""
        )));
    }
    table.set(&name, names, None)?;
    let change = format!("{name} from \"{old}\" to \"{new}\"");
    if context::is_test() {
        return Ok(Outcome::pending(format!("Would change {change}")));
    }
    table.save()?;
    Ok(Outcome::succeeded(format!("successfully changed {change}"))
        .change(&*name, json!({"old": old, "new": new})))
}
