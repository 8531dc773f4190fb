//! Filters that look at the machine or the network. Each is put to an execution function, so it
//! is allowed or denied just as `salt[...]` would be.

use saltern_value::Value;

use super::Entries;
use crate::error::{Result, bail};
use crate::eval::Eval;
use crate::python::{self, Args};

pub(super) const FILTERS: Entries = &[
    ("which", |eval, name, args| {
        forward(eval, "cmd.which", name, args)
    }),
    ("file_hashsum", |eval, path, args| {
        forward(eval, "file.get_hash", path, args)
    }),
    ("http_query", |eval, url, args| {
        forward(eval, "http.query", url, args)
    }),
    ("get_uid", |eval, user, args| {
        args.none(Some(ask(eval, "file.user_to_uid", user)?).filter(|uid| uid.as_int().is_some()))
    }),
    ("is_empty", |eval, path, args| {
        args.none(
            is_file(eval, path)?
                && ask(eval, "file.stats", path)?.get("size") == Some(Value::Int(0)),
        )
    }),
    ("is_text_file", |eval, path, args| {
        args.none(is_file(eval, path)? && !is_binary(eval, path, 512)?)
    }),
    ("is_bin_file", |eval, path, args| {
        args.none(is_file(eval, path)? && is_binary(eval, path, 2048)?)
    }),
    ("list_files", |eval, path, args| {
        args.none(list_files(eval, path)?)
    }),
    ("dns_check", dns_check),
];

fn forward(eval: &mut Eval, function: &str, subject: &Value, mut args: Args) -> Result<Value> {
    args.positional.insert(0, python::defined(subject)?.clone());
    eval.call_salt(function, args)
}

fn ask(eval: &mut Eval, function: &str, subject: &Value) -> Result<Value> {
    forward(eval, function, subject, Args::default())
}

fn is_file(eval: &mut Eval, path: &Value) -> Result<bool> {
    Ok(ask(eval, "file.file_exists", path)?.is_true())
}

/// Judges by the start of the file: a NUL, bad UTF-8, or over 30% control characters.
fn is_binary(eval: &mut Eval, path: &Value, sample: usize) -> Result<bool> {
    let contents = forward(eval, "file.read", path, Args::of([true.into()]))?;
    let bytes = python::as_bytes(&contents)?;
    let start = &bytes[..sample.min(bytes.len())];
    let controls = start
        .iter()
        .filter(|byte| byte.is_ascii_control() && !b"\n\r\t\x08".contains(byte))
        .count();
    let is_text = str::from_utf8(start)
        .err()
        .is_none_or(|error| error.error_len().is_none());
    Ok(!is_text || start.contains(&0) || controls * 10 > start.len() * 3)
}

/// A folder and everything below it. Links are listed, not followed.
fn list_files(eval: &mut Eval, root: &Value) -> Result<Vec<Value>> {
    let (mut found, mut pending) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        eval.spend(1)?;
        if ask(eval, "file.directory_exists", &path)?.is_true()
            && (path == *root || !ask(eval, "file.is_link", &path)?.is_true())
        {
            let names = python::iterate(&ask(eval, "file.readdir", &path)?)?;
            let folder = python::as_str(&path)?.trim_end_matches('/');
            pending.extend(
                names
                    .iter()
                    .filter(|name| **name != "." && **name != "..")
                    .map(|name| format!("{folder}/{name}").into()),
            );
        }
        found.push(path);
    }
    Ok(found)
}

/// The first address of a host. The port is not tried.
fn dns_check(eval: &mut Eval, host: &Value, args: Args) -> Result<Value> {
    let [_port, _safe, ipv6] = args.bind(["port", "safe", "ipv6"])?;
    let functions: &[&str] = match ipv6.given().map(Value::is_true) {
        _ if python::as_str(host)?.parse::<std::net::IpAddr>().is_ok() => {
            return Ok(super::network::bracketed(host));
        }
        Some(true) => &["dnsutil.AAAA", "dnsutil.A"],
        Some(false) => &["dnsutil.A"],
        None => &["dnsutil.A", "dnsutil.AAAA"],
    };
    for function in functions {
        if let Some(address) = ask(eval, function, host)?
            .as_list()
            .and_then(|addresses| addresses.get(0))
        {
            return Ok(super::network::bracketed(&address));
        }
    }
    bail!("DNS lookup or connection check of '{host}' failed.")
}
