//! The states for whole chains. Salt reports each change under the key `locale`.

use saltern_sdk::{
    Args, Needs, Outcome, Result, ResultExt, Value, ValueExt, bail, context, needs, state,
};

use crate::program::{Chain, Family, LIST, iptables};
use crate::saved::{SAVE, SNAPSHOT, Snapshot};

const CREATE: Needs = iptables!(change("{table}", "-N", "{name}"));
const EMPTY: Needs = iptables!(change("{table}", "-F", "{name}"));
const REMOVE: Needs = iptables!(change("{table}", "-X", "{name}"));
pub const POLICY: Needs = iptables!(change("{table}", "-P", "{chain}", "{policy}"));
pub const FLUSH: Needs = needs![FLUSH_CHAIN, FLUSH_TABLE];
const FLUSH_CHAIN: Needs = iptables!(change("{table}", "-F", "{chain}"));
const FLUSH_TABLE: Needs = iptables!(change("{table}", "-F"));

/// A name, and a table.
#[derive(Args)]
pub struct Named {
    /// The chain, or a label where `chain` is an argument.
    name: String,
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
}

impl Named {
    fn chain<'a>(&'a self, name: &'a str) -> Chain<'a> {
        Chain {
            family: self.family,
            table: &self.table,
            name,
        }
    }

    fn words(&self) -> (&str, &str, &str) {
        (&self.name, &self.table, self.family.word())
    }

    fn changed(&self, comment: String) -> Outcome {
        Outcome::succeeded(comment).change("locale", &self.name)
    }
}

/// Keeps a chain in a table.
#[state(needs(LIST, CREATE))]
pub fn chain_present(args: Named) -> Result<Outcome> {
    let (name, table, family) = args.words();
    let chain = args.chain(name);
    if chain.exists()? {
        return Ok(Outcome::succeeded(format!(
            "iptables {name} chain is already exist in {table} table for {family}"
        )));
    }
    let subject = format!("{name} chain in {table} table");
    let create = chain.command("-N")?;
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "iptables {subject} needs to be set for {family}"
        )));
    }
    create
        .run()
        .context(format_args!("Failed to create {subject}"))?;
    Ok(args.changed(format!("iptables {subject} create success for {family}")))
}

/// Keeps a chain out of a table, deleting its rules too.
#[state(needs(LIST, EMPTY, REMOVE))]
pub fn chain_absent(args: Named) -> Result<Outcome> {
    let (name, table, family) = args.words();
    let chain = args.chain(name);
    if !chain.exists()? {
        return Ok(Outcome::succeeded(format!(
            "iptables {name} chain is already absent in {table} table for {family}"
        )));
    }
    let subject = format!("{name} chain in {table} table");
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "iptables {subject} needs to be removed {family}"
        )));
    }
    // Emptying a chain that then cannot go would open the firewall.
    if chain.is_needed()? {
        bail!("Failed to delete {subject}: it is built in, or a rule leads to it");
    }
    chain
        .command("-F")?
        .run()
        .context(format_args!("Failed to flush {subject}"))?;
    chain
        .command("-X")?
        .run()
        .context(format_args!("Failed to delete {subject}"))?;
    Ok(args.changed(format!("iptables {subject} delete success for {family}")))
}

/// Keeps what a built-in chain does with a packet that no rule decides.
#[state(needs(LIST, POLICY, SNAPSHOT, SAVE))]
pub fn set_policy(
    #[arg(flatten)] named: Named,
    /// The chain.
    chain: String,
    /// `ACCEPT` or `DROP`.
    policy: String,
    /// After a change, save all rules: to this path, or with `True` to the system's own file.
    save: Value,
) -> Result<Outcome> {
    let (_, table, family) = named.words();
    let subject =
        format!("iptables default policy for chain {chain} on table {table} for {family}");
    if named.chain(&chain).policy()?.as_ref() == Some(&policy) {
        return Ok(Outcome::succeeded(format!(
            "{subject} already set to {policy}"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "{subject} needs to be set to {policy}"
        )));
    }
    named
        .chain(&chain)
        .command("-P")?
        .arg(&policy)
        .run()
        .context("Failed to set iptables default policy")?;
    let done = format!("default policy for {chain} to {policy} family {family}");
    Ok(
        match save
            .is_true()
            .then(|| Snapshot::take(named.family, &save)?.save())
        {
            None => named.changed(format!("Set {done}")),
            Some(Ok(_)) => named.changed(format!("Set and saved {done}")),
            Some(Err(error)) => Outcome::failed(format!("Set {done}\n{}", error.message()))
                .change("locale", &named.name),
        },
    )
}

/// Deletes all rules of a chain or a table, on each run.
#[state(needs(FLUSH))]
pub fn flush(
    #[arg(flatten)] named: Named,
    /// The chain. The default is all of them.
    #[arg(default = "")]
    chain: String,
) -> Result<Outcome> {
    let (name, table, family) = named.words();
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "iptables rules in {name} table {table} chain {family} family needs to be flushed"
        )));
    }
    named
        .chain(&chain)
        .command("-F")?
        .run()
        .context("Failed to flush iptables rules")?;
    Ok(named.changed(format!(
        "Flush iptables rules in {table} table {chain} chain {family} family"
    )))
}
