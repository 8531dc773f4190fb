//! The states that keep a rule in a chain, or out of it.

use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, ResultExt, Status, Value, ValueExt, bail, context, needs,
    state,
};

use crate::program::{Chain, Family, LIST, iptables};
use crate::rule::Rule;
use crate::saved::{SAVE, SNAPSHOT, Snapshot, files};

pub const CHECK: Needs = iptables!(probe("{table}", "-C", "{chain}", "**"));
pub const APPEND: Needs = iptables!(change("{table}", "-A", "{chain}", "**"));
pub const INSERT: Needs = iptables!(change("{table}", "-I", "{chain}", "**"));
pub const DELETE: Needs = iptables!(change("{table}", "-D", "{chain}", "**"));

// Each item of `rules` has a table, a chain and a file of its own.
const CHECK_EACH: Needs = iptables!(probe("*", "-C", "{rules[].chain}", "**"));
const LIST_EACH: Needs = iptables!(probe("*", "-S"; when = "rules"));
const APPEND_EACH: Needs = iptables!(change("*", "-A", "{rules[].chain}", "**"));
const INSERT_EACH: Needs = iptables!(change("*", "-I", "{rules[].chain}", "**"));
const DELETE_EACH: Needs = iptables!(change("*", "-D", "{rules[].chain}", "**"));
const SAVE_EACH: Needs = files!("{rules[].save}"; when = "rules");

const COMMON: Needs = needs![CHECK, CHECK_EACH, SNAPSHOT, SAVE, SAVE_EACH];

/// A rule, and where it belongs.
#[derive(Args)]
pub struct Placed {
    /// A label.
    name: String,
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Family,
    /// The chain.
    chain: Option<String>,
    /// The rule's number in the chain, from 1. For `insert`, a negative one counts from the end.
    position: Option<String>,
    /// Save all rules: to this path, or with `True` to the system's own file.
    save: Value,
    /// Several rules in place of one, each a map of these arguments.
    rules: Vec<Map>,
    /// The rule's options, by iptables' names: `jump`, `proto`, `dport`, `match`, `source` and so on.
    /// A value that begins with `!` or `not` is negated.
    #[arg(rest)]
    options: Map,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Append,
    Insert,
    Delete,
}

/// Keeps a rule in a chain, adding it at the end.
#[state(needs(COMMON, APPEND, APPEND_EACH))]
pub fn append(args: Placed) -> Result<Outcome> {
    args.converge(Action::Append)
}

/// Keeps a rule in a chain, adding it at `position`.
#[state(needs(COMMON, LIST, LIST_EACH, INSERT, INSERT_EACH))]
pub fn insert(args: Placed) -> Result<Outcome> {
    args.converge(Action::Insert)
}

/// Keeps a rule out of a chain. With `position`, it deletes whichever rule is there, on each run.
#[state(needs(COMMON, DELETE, DELETE_EACH))]
pub fn delete(args: Placed) -> Result<Outcome> {
    args.converge(Action::Delete)
}

/// The whole command, as Salt shows it.
pub fn command_line(chain: Chain, action: &str, position: &str, rule: &Rule) -> Result<String> {
    let Chain {
        family,
        table,
        name,
    } = chain;
    Ok(format!(
        "{} --wait -t {table} {action} {name} {position} {}",
        family.path()?,
        rule.text()
    ))
}

impl Placed {
    fn converge(self, action: Action) -> Result<Outcome> {
        let warning = self.stray_position(action);
        let mut outcome = if self.rules.is_empty() {
            self.converge_one(action)
        } else {
            self.converge_each(action)
        }?;
        outcome.warnings.extend(warning);
        Ok(outcome)
    }

    /// The warning for a `position` that has no effect.
    fn stray_position(&self, action: Action) -> Option<String> {
        let position = self.position.as_deref()?;
        match action {
            Action::Append => (position != "last").then(|| {
                format!("iptables.append adds at the end, not at position {position}: use iptables.insert")
            }),
            _ => (!self.rules.is_empty()).then(|| {
                format!("Position {position} has no effect beside 'rules': give each item its own")
            }),
        }
    }

    fn converge_each(self, action: Action) -> Result<Outcome> {
        if self.chain.is_some() || self.save.is_true() || !self.options.is_empty() {
            bail!("With 'rules', the chain, 'save' and the options belong in each of its items");
        }
        let (mut status, mut comments, mut changed) = (Status::Succeeded, Vec::new(), Vec::new());
        for mut item in self.rules {
            item.entry("name").or_insert(self.name.as_str().into());
            item.entry("table").or_insert(self.table.as_str().into());
            item.entry("family").or_insert(self.family.word().into());
            let outcome = Self::from_item(item).and_then(|rule| rule.converge_one(action));
            let mut outcome = outcome.unwrap_or_else(|error| Outcome::failed(error.message()));
            changed.extend(outcome.changes.shift_remove("locale"));
            comments.push(outcome.comment);
            if outcome.status != Status::Succeeded {
                status = outcome.status;
            }
            // A later rule may be unsafe without this one, as a DROP is without its ACCEPT.
            if status == Status::Failed {
                break;
            }
        }
        let outcome = Outcome::new(status, comments.join("\n"));
        Ok(if changed.is_empty() {
            outcome
        } else {
            outcome.change("locale", changed)
        })
    }

    /// Reads an item of `rules`, and keeps its options in their order.
    fn from_item(item: Map) -> Result<Self> {
        let own = ["name", "table", "family", "chain", "position", "save"];
        let (mut arguments, options): (Map, Map) = item
            .into_iter()
            .partition(|(key, _)| own.contains(&key.as_str()));
        Ok(Self {
            options,
            ..Self::take(&mut arguments)?
        })
    }

    fn converge_one(&self, action: Action) -> Result<Outcome> {
        let Some(chain) = &self.chain else {
            bail!("Argument 'chain' is required");
        };
        let chain = Chain {
            family: self.family,
            table: &self.table,
            name: chain,
        };
        let rule = Rule::build(self.options.clone())?;
        let number = self.number(action)?;
        if rule.words.is_empty() && !(action == Action::Delete && number.is_some()) {
            bail!("Error: Rule needs to be specified");
        }
        let flag = match action {
            Action::Append => "-A",
            Action::Insert => "-I",
            Action::Delete => "-D",
        };
        let line = command_line(
            chain,
            flag,
            self.position.as_deref().unwrap_or_default(),
            &rule,
        )?;
        let (name, family, line) = (&self.name, self.family.word(), line.trim_end());
        let standing = |standing: &str| match action {
            Action::Append => format!("iptables rule for {name} {standing} ({line}) for {family}"),
            _ => format!("iptables rule for {name} {standing} for {family} ({line})"),
        };
        let (command, verb, done) = match (action, number) {
            (Action::Delete, None) if !chain.has(&rule.words)? => {
                return Ok(Outcome::succeeded(standing("already absent")));
            }
            (Action::Delete, _) => {
                let which = number.map_or(rule.words, |number| vec![number.to_string()]);
                (
                    chain.command(flag)?.args(which),
                    ("delete", "deleted", "Deleted"),
                    format!("Delete iptables rule for {name} {line}"),
                )
            }
            _ if chain.has(&rule.words)? => return self.catch_up(standing("already set"), line),
            _ => {
                let place = number.map(|number| chain.place(number)).transpose()?;
                let done = format!("Set iptables rule for {name} to: {line} for {family}");
                (
                    chain.command(flag)?.args(place).args(rule.words),
                    ("set", "set", "Set"),
                    done,
                )
            }
        };
        let (infinitive, participle, past) = verb;
        if context::is_test() {
            return Ok(Outcome::pending(standing(&format!(
                "needs to be {participle}"
            ))));
        }
        command.run().context(format_args!(
            "Failed to {infinitive} iptables rule for {name}.\nAttempted rule was {line}"
        ))?;
        let outcome = match self
            .save
            .is_true()
            .then(|| Snapshot::take(self.family, &self.save)?.save())
        {
            None => Outcome::succeeded(done),
            Some(Ok(saved)) => Outcome::succeeded(format!(
                "{past} and saved iptables rule {name} for {family}\n{line}\n{saved}"
            )),
            Some(Err(error)) => Outcome::failed(format!("{done}\n{}", error.message())),
        };
        Ok(outcome.change("locale", name))
    }

    fn number(&self, action: Action) -> Result<Option<i64>> {
        match (action, self.position.as_deref()) {
            (Action::Append, _) | (Action::Delete, None) => Ok(None),
            (Action::Insert, None) => bail!("Argument 'position' is required"),
            (_, Some(position)) => match position.parse() {
                Ok(number) if number > 0 || number < 0 && action == Action::Insert => {
                    Ok(Some(number))
                }
                _ => {
                    bail!("Argument 'position': expected a rule's number, from 1, not '{position}'")
                }
            },
        }
    }

    /// For a rule that is set: saves, if the file has fallen behind.
    fn catch_up(&self, mut comment: String, line: &str) -> Result<Outcome> {
        if self.save.is_true() && !context::is_test() {
            let snapshot = Snapshot::take(self.family, &self.save)?;
            if !snapshot.is_saved()? {
                let (name, family) = (&self.name, self.family.word());
                comment += &format!(
                    "\nSaved iptables rule {name} for {family}\n{line}\n{}",
                    snapshot.save()?
                );
            }
        }
        Ok(Outcome::succeeded(comment))
    }
}

#[cfg(test)]
mod tests {
    use saltern_sdk::{Arg, json};

    use super::*;

    #[test]
    fn a_position_beside_rules_is_named() {
        let warns = |rules: Value, action| {
            let arguments = json!({"name": "a", "position": 2, "rules": rules});
            let placed = Placed::take(&mut Map::from_value(arguments).unwrap()).unwrap();
            placed.stray_position(action).is_some()
        };
        for action in [Action::Insert, Action::Delete] {
            assert!(warns(json!([{"chain": "INPUT"}]), action));
            assert!(!warns(json!([]), action));
        }
        assert!(warns(json!([]), Action::Append));
    }
}
