//! Holding packages at their versions, and dpkg's other selections.

use saltern_sdk::pkg::{self, Manager, Presence, Selection};
use saltern_sdk::{
    Arg, Args, Entries, Map, Needs, Outcome, Result, Status, Value, bail, context, function, json,
    needs, state,
};

use crate::report::transition;
use crate::wanted::Packages;

const HOLD: Needs = needs![
    list_packages(),
    hold("{name|split|package}", "{pkgs[]|package}")
];

const SELECTIONS: [(&str, Selection); 4] = [
    ("install", Selection::Install),
    ("hold", Selection::Hold),
    ("deinstall", Selection::Deinstall),
    ("purge", Selection::Purge),
];

fn word(selection: Selection) -> &'static str {
    SELECTIONS
        .iter()
        .find(|(_, own)| *own == selection)
        .map_or("", |(word, _)| word)
}

fn selection(name: &str) -> Result<Option<Selection>> {
    Ok(pkg::installations(name)?
        .first()
        .map(|entry| entry.selection))
}

pub fn is_held(name: &str) -> Result<bool> {
    Ok(selection(name)? == Some(Selection::Hold))
}

fn all_held() -> Result<Vec<String>> {
    let held = pkg::installations("*")?
        .into_iter()
        .filter(|entry| entry.selection == Selection::Hold);
    Ok(held.map(|entry| entry.name).collect())
}

/// Holds or releases one package. The changes are `old` and `new`.
pub fn set(name: &str, held: bool) -> Result<Outcome> {
    let says = |yes: &str, no: &str| format!("Package {name} {}.", if held { yes } else { no });
    let old = selection(name)?;
    if (old == Some(Selection::Hold)) == held {
        return Ok(Outcome::succeeded(says(
            "is already set to be held",
            "is already set not to be held",
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(says(
            "is set to be held",
            "is set not to be held",
        )));
    }
    let Some(old) = old else {
        return Ok(Outcome::failed(format!(
            "Package {name} is not installed, so it cannot be held."
        )));
    };
    let new = if held {
        Selection::Hold
    } else {
        Selection::Install
    };
    pkg::select(name, new)?;
    let has_words = pkg::current_manager()? == Manager::Apt;
    let spell = |selection| {
        if has_words || selection == Selection::Hold {
            word(selection)
        } else {
            ""
        }
    };
    Ok(
        Outcome::succeeded(says("is now being held", "is no longer being held"))
            .change("old", spell(old))
            .change("new", spell(new)),
    )
}

/// An outcome in the form of a state's return, which is how `pkg.hold` reports each package.
fn as_return(name: &str, outcome: &Outcome) -> Value {
    let result = (outcome.status != Status::Pending).then_some(outcome.status == Status::Succeeded);
    json!({ "name": name, "changes": outcome.changes, "result": result, "comment": outcome.comment })
}

/// Brings each package to held or not, and reports those that were not so.
fn converge(wanted: Vec<(String, bool)>) -> Result<Outcome> {
    let mut outcome = Outcome::succeeded("No changes made");
    let mut lines = Vec::new();
    for (name, held) in wanted {
        let step = set(&name, held)?;
        match step.status {
            Status::Succeeded if step.changes.is_empty() => continue,
            Status::Pending => lines.push(format!(
                "The following package would be {}: {name}",
                if held { "held" } else { "unheld" }
            )),
            Status::Succeeded if held => lines.push(format!("Package {name} is now being held")),
            Status::Succeeded | Status::Failed => lines.push(step.comment.clone()),
        }
        if step.status == Status::Succeeded {
            outcome
                .changes
                .insert(name.clone(), as_return(&name, &step));
        } else {
            outcome.status = step.status;
        }
        outcome.comment = lines.join("\n");
    }
    Ok(outcome)
}

/// Keeps packages held at the versions that they have.
#[state(needs(HOLD, hold("*", when = "replace")))]
fn held(
    #[arg(flatten)] packages: Packages,
    /// Release every other package.
    replace: bool,
) -> Result<Outcome> {
    let names = packages.names()?;
    if names.is_empty() && !replace {
        return Ok(Outcome::succeeded("No packages to be held provided"));
    }
    let kept: Vec<_> = names
        .iter()
        .map(|name| pkg::normalize(name))
        .collect::<Result<_>>()?;
    let others = if replace { all_held()? } else { Vec::new() }
        .into_iter()
        .filter(|name| !kept.contains(name));
    converge(
        names
            .into_iter()
            .map(|name| (name, true))
            .chain(others.map(|name| (name, false)))
            .collect(),
    )
}

/// Keeps packages from being held.
#[state(needs(HOLD, hold("*", when = "all")))]
fn unheld(
    #[arg(flatten)] packages: Packages,
    /// Release every package.
    all: bool,
) -> Result<Outcome> {
    let names = if all { all_held()? } else { packages.names()? };
    if names.is_empty() && !all {
        return Ok(Outcome::succeeded("No packages to be unheld provided"));
    }
    converge(names.into_iter().map(|name| (name, false)).collect())
}

#[derive(Args)]
struct HoldArgs {
    #[arg(flatten)]
    packages: Packages,
    /// The packages, as `pkg.install` takes them. Only the names count.
    sources: Entries,
}

impl HoldArgs {
    fn set(self, held: bool) -> Result<Map> {
        let names = if self.sources.0.is_empty() {
            self.packages.names()?
        } else {
            self.sources.0.into_iter().map(|entry| entry.0).collect()
        };
        names
            .into_iter()
            .map(|name| Ok((name.clone(), as_return(&name, &set(&name, held)?))))
            .collect()
    }
}

/// Holds packages at their versions.
#[function(needs(HOLD, hold("{sources[]}")))]
fn hold(args: HoldArgs) -> Result<Map> {
    args.set(true)
}

/// Lets held packages be upgraded again.
#[function(needs(HOLD, hold("{sources[]}")))]
fn unhold(args: HoldArgs) -> Result<Map> {
    args.set(false)
}

/// The names of the held packages.
#[function(needs(list_packages()))]
fn list_holds() -> Result<Vec<String>> {
    all_held()
}

/// The packages under each of dpkg's selections.
#[function(needs(list_packages()))]
fn get_selections(
    /// A name, in which `*` stands for any text.
    #[arg(default = "*")]
    pattern: String,
    /// Only this selection: `install`, `hold`, `deinstall` or `purge`.
    state: Option<String>,
) -> Result<Map> {
    let entries = pkg::installations(&pattern)?;
    let mut selections = Map::new();
    for (word, selection) in SELECTIONS
        .into_iter()
        .filter(|(word, _)| state.as_deref().is_none_or(|state| state == *word))
    {
        let names: Vec<_> = entries
            .iter()
            .filter(|entry| entry.selection == selection)
            .map(|entry| entry.name.as_str())
            .collect();
        if !names.is_empty() || state.is_some() {
            selections.insert(word.to_owned(), names.into());
        }
    }
    Ok(selections)
}

/// Sets dpkg's selections, and returns the old and new one of each package that changed.
#[function(needs(
    list_packages(),
    hold("{selection[]=[]}"),
    uninstall("{selection.deinstall[]}", "{selection.purge[]}")
))]
fn set_selections(
    /// Lists of packages under `install`, `hold`, `deinstall` and `purge`.
    #[arg(name = "selection")]
    lists: Map,
) -> Result<Map> {
    let mut changes = Map::new();
    for (state, names) in lists {
        let Some(&(_, new)) = SELECTIONS.iter().find(|(word, _)| *word == state) else {
            bail!("Invalid state(s): {state}");
        };
        for name in Vec::<String>::from_value(names)? {
            let entries = pkg::installations(&name)?;
            let Some(entry) = entries
                .iter()
                .find(|entry| entry.presence != Presence::Broken)
            else {
                bail!("Package {name} is not installed, so it has no selection");
            };
            if entry.selection != new {
                pkg::select(&name, new)?;
                changes.insert(name, transition(word(entry.selection), &state));
            }
        }
    }
    Ok(changes)
}
