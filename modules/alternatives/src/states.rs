//! The states.

use saltern_sdk::{Outcome, Result, ResultExt, Value, bail, context, state};

use crate::functions::{AUTO, CURRENT, Choice, DISPLAY, Group, INSTALL, REMOVE, Registration, SET};

/// Keeps an alternative registered. One that is registered keeps its priority.
#[state(needs(CURRENT, DISPLAY, INSTALL))]
pub fn install(args: Registration) -> Result<Outcome> {
    let Registration {
        group,
        link,
        path,
        priority,
    } = &args;
    let name = &group.name;
    if group.has(path)? {
        return Ok(Outcome::succeeded(format!(
            "Alternative {path} for {name} is already registered"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Alternative will be set for {name} to {path} with priority {priority}"
        )));
    }
    args.register()
        .context(format_args!("Alternative for {name} not installed"))?;
    let comment = if group.current()?.as_ref() == Some(path) {
        format!("Alternative for {name} set to path {path} with priority {priority}")
    } else {
        format!(
            "Alternative {path} for {name} registered with priority {priority} and not set to default"
        )
    };
    let priority = priority
        .parse::<i64>()
        .map_or_else(|_| priority.as_str().into(), Value::from);
    Ok(Outcome::succeeded(comment)
        .change("name", name)
        .change("link", link)
        .change("path", path)
        .change("priority", priority))
}

/// Keeps an alternative out of its group. It fails if there is no such group.
#[state(needs(CURRENT, DISPLAY, REMOVE))]
pub fn remove(args: Choice) -> Result<Outcome> {
    let Choice { group, path } = &args;
    let name = &group.name;
    if !group.has(path)? {
        let Some(current) = group.current()? else {
            bail!("Alternative for {name} doesn't exist");
        };
        return Ok(Outcome::succeeded(format!(
            "Alternative for {name} is set to it's default path {current}"
        )));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Alternative for {name} will be removed"
        )));
    }
    args.remove()?;
    let removed = format!("Alternative for {name} removed");
    Ok(match group.current()? {
        Some(current) => Outcome::succeeded(format!("{removed}. Falling back to path {current}"))
            .change("path", current),
        None => Outcome::succeeded(removed),
    })
}

/// Keeps a group leading to one of its registered alternatives.
#[state(needs(CURRENT, DISPLAY, SET))]
pub fn set(args: Choice) -> Result<Outcome> {
    let Choice { group, path } = &args;
    let name = &group.name;
    if group.current()?.as_ref() == Some(path) {
        return Ok(Outcome::succeeded(format!(
            "Alternative for {name} already set to {path}"
        )));
    }
    if !group.has(path)? {
        bail!("Alternative {path} for {name} doesn't exist");
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Alternative for {name} will be set to path {path}"
        )));
    }
    args.select()?;
    Ok(
        Outcome::succeeded(format!("Alternative for {name} set to path {path}"))
            .change("path", path),
    )
}

/// Keeps a group following its priorities.
#[state(needs(DISPLAY, AUTO))]
pub fn auto(args: Group) -> Result<Outcome> {
    let name = &args.name;
    if args.is_automatic()? {
        return Ok(Outcome::succeeded(format!("{name} already in auto mode")));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!("{name} will be put in auto mode")));
    }
    Ok(Outcome::succeeded("").change("result", args.make_automatic()?))
}
