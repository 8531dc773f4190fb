//! Reading `actions`, and what each tenant is offered of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::field::Field;
use super::{PolicyError, Result, named};
use crate::actions::{Action, Allowed, Parameter, Terms, Type};
use crate::{Line, Policy};

/// What the state engine or the host takes out of a call's arguments, and what a tenant's entry has
/// besides parameters.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "action", "aggregate", "beacon", "check_cmd", "cmd_opts_exclude", "creates", "failhard", "fire_event",
    "force_reload_modules", "fun", "listen", "max", "names", "no_log", "onchanges", "onfail", "onlyif", "order",
    "parallel", "prereq", "provider", "reload_grains", "reload_modules", "reload_pillar", "require", "retry", "runas",
    "runas_password", "saltenv", "show_secrets", "state", "test", "umask", "unless", "use", "watch",
];

pub(super) fn actions(field: &Field<'_>, all: &mut BTreeMap<String, Action>) -> Result {
    for section in named(field)? {
        let blank = || Action {
            doc: None,
            folder: PathBuf::new(),
            params: BTreeMap::new(),
            errors: BTreeMap::new(),
            line: section.line(),
        };
        let action = all.entry(section.key().to_owned()).or_insert_with(blank);
        for field in section.only(&["doc", "folder", "params", "errors"])? {
            match field.key() {
                "doc" => action.doc = Some(field.text()?),
                "folder" => action.folder = field.path()?,
                "params" => {
                    for item in field.entries()? {
                        (action.params).insert(item.key().to_owned(), parameter(&item)?);
                    }
                }
                _ => {
                    for item in field.entries()? {
                        action.errors.insert(item.key().to_owned(), item.text()?);
                    }
                }
            }
        }
    }
    Ok(())
}

fn parameter(section: &Field<'_>) -> Result<Parameter> {
    let name = section.key();
    let is_word = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word {
        return Err(section.error("must be named with letters, digits and _, a small letter first"));
    }
    let endings = ["_in", "_any", "_all", "_stop"];
    let stem = endings.iter().find_map(|it| name.strip_suffix(it));
    if RESERVED.contains(&stem.unwrap_or(name)) {
        return Err(section.error("has a name that a state or a tenant's entry uses. Rename it"));
    }
    section.only(&["type", "doc", "default", "values"])?;
    let field = section.required("type")?;
    let (text, known) = (field.text()?, Type::ALL.map(Type::name).join(", "));
    let kind = (Type::ALL.into_iter().find(|kind| kind.name() == text))
        .ok_or_else(|| field.error(format!("must be one of {known}, and is {text:?}")))?;
    let values = match kind {
        Type::Choice | Type::Integer => Some(section.required("values")?),
        _ => section.get("values"),
    };
    let values = values.map(|it| it.list(allowed)).transpose()?;
    check_items(
        &format!("the values of {name}"),
        kind,
        values.iter().flatten(),
    )?;
    let default = |field: Field<'_>| {
        let text = field.scalar()?;
        (kind.read(&text)).map_err(|form| field.error(format!("must be {form}")))?;
        let is_listed = |list: &Vec<Allowed>| list.iter().any(|it| kind.meets(&it.text, &text));
        match values.as_ref().is_none_or(is_listed) {
            true => Ok(text),
            false => Err(field.error("must be among the values")),
        }
    };
    Ok(Parameter {
        kind,
        doc: section.get("doc").map(|it| it.text()).transpose()?,
        default: section.get("default").map(default).transpose()?,
        values,
    })
}

/// A tenant's `actions`.
pub(super) fn offers(field: &Field<'_>, all: &mut BTreeMap<String, Terms>) -> Result {
    for section in named(field)? {
        let blank = || Terms {
            max: None,
            values: BTreeMap::new(),
            line: section.line(),
        };
        let terms = all.entry(section.key().to_owned()).or_insert_with(blank);
        for field in section.entries()? {
            if field.key() == "max" {
                terms.max = Some(field.count()?);
                continue;
            }
            let entry = terms.values.entry(field.key().to_owned());
            let (_, list) = entry.or_insert_with(|| (field.line(), Vec::new()));
            list.extend(field.list(allowed)?);
        }
    }
    Ok(())
}

fn allowed(item: &Field<'_>) -> Result<Allowed> {
    Ok(Allowed {
        text: item.scalar()?,
        line: item.line(),
    })
}

/// What can be told only once all files are read.
pub(super) fn check(policy: &Policy) -> Result {
    for (name, action) in &policy.actions {
        let fault = match action.params.get("name").map(|it| it.kind) {
            _ if action.folder.as_os_str().is_empty() => "needs folder",
            Some(Type::Hostname | Type::Name | Type::Choice | Type::Port) => continue,
            _ => "needs the parameter name, of the type hostname, name, choice or port",
        };
        return Err(error(&action.line, format!("actions.{name} {fault}")));
    }
    let mut claims: Vec<(&str, Type, &Allowed)> = Vec::new();
    for (tenant, entry) in &policy.tenants {
        let earlier = claims.len();
        for (name, terms) in &entry.actions {
            let section = format!("tenants.{tenant}.actions.{name}");
            let Some(action) = policy.actions.get(name) else {
                return Err(error(
                    &terms.line,
                    format!("{section} is not under actions"),
                ));
            };
            let exclusive = check_terms(&section, action, terms)?;
            claims.extend(
                exclusive
                    .into_iter()
                    .map(|(kind, it)| (&**tenant, kind, it)),
            );
        }
        let (others, own) = claims.split_at(earlier);
        for (_, kind, item) in own {
            let mut others = others.iter().filter(|(_, other, _)| other == kind);
            if let Some((other, _, theirs)) = others.find(|it| kind.meets(&it.2.text, &item.text)) {
                let message = format!(
                    "tenant {tenant}'s {} overlaps tenant {other}'s {} ({}). A {} is one tenant's alone",
                    item.text,
                    theirs.text,
                    theirs.line,
                    kind.name()
                );
                return Err(error(&item.line, message));
            }
        }
    }
    Ok(())
}

/// Gives the items that no other tenant may have.
fn check_terms<'a>(
    section: &str,
    action: &Action,
    terms: &'a Terms,
) -> Result<Vec<(Type, &'a Allowed)>> {
    let mut listed = terms.values.iter();
    if let Some((name, (line, _))) = listed.find(|(name, _)| !action.params.contains_key(*name)) {
        let known = Vec::from_iter(action.params.keys().map(String::as_str)).join(", ");
        let name = name.escape_debug();
        let message =
            format!("{section}.{name} is not a known key. The keys here are max, {known}");
        return Err(error(line, message));
    }
    let mut exclusive = Vec::new();
    for (name, Parameter { kind, .. }) in &action.params {
        let list = terms.values.get(name).map(|(_, list)| list);
        check_items(
            &format!("{section}.{name}"),
            *kind,
            list.into_iter().flatten(),
        )?;
        match list {
            _ if !kind.is_exclusive() => {}
            Some(list) => exclusive.extend(list.iter().map(|item| (*kind, item))),
            None => {
                let kind = kind.name();
                let message = format!("{section} needs {name}: each {kind} that is this tenant's");
                return Err(error(&terms.line, message));
            }
        }
    }
    Ok(exclusive)
}

fn check_items<'a>(list: &str, kind: Type, mut items: impl Iterator<Item = &'a Allowed>) -> Result {
    items.try_for_each(|Allowed { text, line }| {
        let wrong = |form| error(line, format!("{text:?} in {list} must be {form}"));
        kind.check_item(text).map_err(wrong)
    })
}

fn error(line: &Line, message: String) -> PolicyError {
    PolicyError {
        file: line.file.clone(),
        line: line.number,
        message,
    }
}
