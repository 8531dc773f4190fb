//! The execution functions. Where Salt's return iptables' complaint, these fail with it.

use saltern_sdk::process::{self, Command};
use saltern_sdk::{Args, Map, Needs, Result, Value, bail, function};

use crate::chains::{FLUSH, POLICY};
use crate::program::{Chain, Family, LIST, iptables};
use crate::rule::Rule;
use crate::rules::{APPEND, CHECK, DELETE, INSERT, command_line};
use crate::saved::{SNAPSHOT, Snapshot, files};

const CREATE: Needs = iptables!(change("{table}", "-N", "{chain}"));
const REMOVE: Needs = iptables!(change("{table}", "-X", "{chain}"));
const FILES: Needs = files!("{filename}");

/// A chain of a table.
#[derive(Args)]
pub struct Place {
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// The chain.
    #[arg(default = "")]
    chain: String,
}

/// Which program to ask.
#[derive(Args)]
pub struct Ip {
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
}

/// A rule as text.
#[derive(Args)]
pub struct Line {
    /// The rule's options, which may be quoted as in a shell.
    rule: String,
}

impl Place {
    fn of(&self, ip: &Ip) -> Chain<'_> {
        Chain {
            family: ip.family,
            table: &self.table,
            name: &self.chain,
        }
    }
}

/// The version of iptables.
#[function(needs(probe("iptables", "--version"), probe("ip6tables", "--version")))]
pub fn version(args: Ip) -> Result<Option<String>> {
    let banner = Command::new(args.family.program())
        .arg("--version")
        .read()?;
    Ok(banner.split(' ').nth(1).map(str::to_owned))
}

/// A rule's text, from the options that `iptables.append` takes as a state.
#[function]
pub fn build_rule(
    #[arg(flatten)] place: Place,
    /// For `full`, the action: a letter such as `A`, or a word such as `append`.
    command: Option<String>,
    /// For `full`, the rule's number.
    #[arg(default = "")]
    position: String,
    /// Give the whole command.
    full: bool,
    #[arg(flatten)] ip: Ip,
    /// The rule's options.
    #[arg(rest)]
    options: Map,
) -> Result<String> {
    let rule = Rule::build(options)?;
    match command {
        _ if !full => Ok(rule.text()),
        _ if place.chain.is_empty() => bail!("Error: Chain needs to be specified"),
        None => bail!("Error: Command needs to be specified"),
        Some(action) => {
            let dashes = if action.len() == 1 { "-" } else { "--" };
            command_line(
                place.of(&ip),
                &format!("{dashes}{action}"),
                &position,
                &rule,
            )
        }
    }
}

/// Whether a chain has a rule.
#[function(needs(CHECK))]
pub fn check(
    #[arg(flatten)] place: Place,
    #[arg(flatten)] line: Line,
    #[arg(flatten)] ip: Ip,
) -> Result<bool> {
    place.of(&ip).has(&process::split(&line.rule)?)
}

/// Whether a chain exists.
#[function(needs(LIST))]
pub fn check_chain(#[arg(flatten)] place: Place, #[arg(flatten)] ip: Ip) -> Result<bool> {
    place.of(&ip).exists()
}

/// A built-in chain's policy.
#[function(needs(LIST))]
pub fn get_policy(#[arg(flatten)] place: Place, #[arg(flatten)] ip: Ip) -> Result<Option<String>> {
    place.of(&ip).policy()
}

/// Adds a rule at the end of a chain, or gives `False` if the chain has it.
#[function(needs(CHECK, APPEND))]
pub fn append(
    #[arg(flatten)] place: Place,
    #[arg(flatten)] line: Line,
    #[arg(flatten)] ip: Ip,
) -> Result<bool> {
    let (chain, words) = (place.of(&ip), process::split(&line.rule)?);
    if chain.has(&words)? {
        return Ok(false);
    }
    chain.command("-A")?.args(words).run().map(|()| true)
}

/// Adds a rule at a position, or gives `False` if the chain has it.
#[function(needs(CHECK, LIST, INSERT))]
pub fn insert(
    #[arg(flatten)] place: Place,
    /// Its number, from 1. A negative one counts from the end.
    position: i64,
    #[arg(flatten)] line: Line,
    #[arg(flatten)] ip: Ip,
) -> Result<Value> {
    let (chain, words) = (place.of(&ip), process::split(&line.rule)?);
    if chain.has(&words)? {
        return Ok(false.into());
    }
    chain
        .command("-I")?
        .arg(chain.place(position)?)
        .args(words)
        .read()
        .map(Value::from)
}

/// Deletes a rule, by its number or its text.
#[function(needs(DELETE))]
pub fn delete(
    #[arg(flatten)] place: Place,
    /// Its number, from 1.
    position: Option<u32>,
    /// Its options, which may be quoted as in a shell.
    rule: Option<String>,
    #[arg(flatten)] ip: Ip,
) -> Result<String> {
    let which = match (position, rule) {
        (Some(position), None) => vec![position.to_string()],
        (None, Some(rule)) => process::split(&rule)?,
        _ => bail!("Give either a position or a rule"),
    };
    place.of(&ip).command("-D")?.args(which).read()
}

/// Makes a chain.
#[function(needs(CREATE))]
pub fn new_chain(#[arg(flatten)] place: Place, #[arg(flatten)] ip: Ip) -> Result<bool> {
    place.of(&ip).command("-N")?.run().map(|()| true)
}

/// Deletes an empty chain.
#[function(needs(REMOVE))]
pub fn delete_chain(#[arg(flatten)] place: Place, #[arg(flatten)] ip: Ip) -> Result<bool> {
    place.of(&ip).command("-X")?.run().map(|()| true)
}

/// Sets a built-in chain's policy.
#[function(needs(POLICY))]
pub fn set_policy(
    #[arg(flatten)] place: Place,
    /// `ACCEPT` or `DROP`.
    policy: String,
    #[arg(flatten)] ip: Ip,
) -> Result<String> {
    place.of(&ip).command("-P")?.arg(policy).read()
}

/// Deletes all rules of a chain, or without one of the table.
#[function(needs(FLUSH))]
pub fn flush(#[arg(flatten)] place: Place, #[arg(flatten)] ip: Ip) -> Result<String> {
    place.of(&ip).command("-F")?.read()
}

/// Saves all rules, but the lines that match a pattern in the option `iptables.save_filters`.
#[function(needs(SNAPSHOT, FILES))]
pub fn save(
    /// The file. The default is the one that the system restores at boot.
    filename: Option<String>,
    #[arg(flatten)] ip: Ip,
) -> Result<String> {
    Snapshot::take(ip.family, &filename.into())?.save()
}
