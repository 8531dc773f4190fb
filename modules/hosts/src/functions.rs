//! The `hosts` execution functions.

use saltern_lines::{Line, Word};
use saltern_sdk::{Args, Map, Result, Value, function, json};

use crate::table::{Entry, READ, Table, WRITE};

#[derive(Args)]
struct Pair {
    /// The address.
    ip: Word,
    /// The name.
    alias: Word,
}

/// Each address with its `aliases` and `comment`, and each comment line as `comment-N`.
#[function(needs(READ))]
fn list_hosts() -> Result<Map> {
    let mut hosts = Map::new();
    let mut comments = 0;
    for line in &Table::read()?.file.lines {
        if let Some(entry) = Entry::parse(line) {
            let host = hosts
                .entry(entry.address)
                .or_insert_with(|| json!({"aliases": []}));
            if let Some(Value::Array(names)) = host.get_mut("aliases") {
                names.extend(entry.names.into_iter().map(Value::from));
            }
            if let (Value::Object(host), Some(comment)) = (host, entry.comment) {
                host.insert("comment".into(), comment.into());
            }
        } else if !line.trim().is_empty() {
            hosts.insert(format!("comment-{comments}"), json!([line.trim()]));
            comments += 1;
        }
    }
    Ok(hosts)
}

/// The first address that has a name, or an empty text.
#[function(needs(READ))]
fn get_ip(
    /// The name.
    host: String,
) -> Result<String> {
    let table = Table::read()?;
    let found = table.entries().find(|entry| entry.has(&host));
    Ok(found.map_or("", |entry| entry.address).to_owned())
}

/// The names of an address.
#[function(needs(READ))]
fn get_alias(
    /// The address.
    ip: String,
) -> Result<Value> {
    Ok(Table::read()?.names(&ip).into())
}

/// Whether an address has a name.
#[function(needs(READ))]
fn has_pair(
    /// The address.
    ip: String,
    /// The name, or a list of names that it must all have.
    alias: Vec<String>,
) -> Result<bool> {
    let table = Table::read()?;
    Ok(!alias.is_empty() && alias.iter().all(|name| table.has(&ip, name)))
}

/// Replaces all the names of an address.
#[function(needs(WRITE))]
fn set_host(
    /// The address.
    ip: Word,
    /// Its names, between blanks. An empty text removes the address.
    alias: Line,
    /// A comment for the end of its line.
    comment: Option<Line>,
) -> Result<bool> {
    let mut table = Table::read()?;
    table.set(
        &ip,
        alias.split_whitespace().collect(),
        comment.as_deref().filter(|it| !it.is_empty()),
    )?;
    table.save().map(|()| true)
}

/// Gives an address one more name.
#[function(needs(WRITE))]
fn add_host(args: Pair) -> Result<bool> {
    let mut table = Table::read()?;
    table.add(&args.ip, &args.alias)?;
    table.save().map(|()| true)
}

/// Takes a name from an address. A line that has no name left is removed.
#[function(needs(WRITE))]
fn rm_host(args: Pair) -> Result<bool> {
    let mut table = Table::read()?;
    table.remove(&args.ip, &args.alias);
    table.save().map(|()| true)
}

/// Sets the comment at the end of an address's line. Gives `False` if there is no such line.
#[function(needs(WRITE))]
fn set_comment(
    /// The address.
    ip: Word,
    /// The comment.
    comment: Line,
) -> Result<bool> {
    let mut table = Table::read()?;
    table.comment(&ip, &comment);
    table.save().map(|()| !table.names(&ip).is_empty())
}
