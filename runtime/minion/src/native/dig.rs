//! `dig`: addresses from DNS, by the program of that name.

use std::net::IpAddr;

use saltern_value::{Value, dict};

use super::{Args, Native, lookup};
use crate::caller::Caller;
use crate::error::Result;

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "A(host, nameserver=)",
        "A name's IPv4 addresses.",
        |caller, args| addresses("A", caller, args),
    ),
    lookup(
        "AAAA(host, nameserver=)",
        "A name's IPv6 addresses.",
        |caller, args| addresses("AAAA", caller, args),
    ),
];

/// `dig` runs as any other command does, so the policy's rules for commands apply.
pub(super) fn addresses(record: &str, caller: &Caller, args: &Args) -> Result<Value> {
    // After -q, a name cannot pass for an option.
    let mut command = ["dig", "+short", "-t", record, "-q", &args.text("host", "")]
        .map(String::from)
        .to_vec();
    command.extend(args.get("nameserver").map(|server| format!("@{server}")));
    let output = caller.aside().execute(
        "cmd.run_all",
        &[command.into()],
        &dict! { "python_shell" => false },
    )?;
    let field = |name| output.get(name).unwrap_or_default();
    if field("retcode").is_true() {
        tracing::warn!(
            "dig failed with exit code {}, so no address is known",
            field("retcode")
        );
    }
    Ok(field("stdout")
        .to_str()
        .lines()
        .filter(|line| line.parse::<IpAddr>().is_ok())
        .collect())
}
