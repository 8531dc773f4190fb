//! The `sysfs` module: the kernel's attributes under `/sys`.

use saltern_lines::Line;
use saltern_sdk::file::{self, Kind};
use saltern_sdk::{
    Error, Map, Needs, Outcome, Result, ResultExt, Value, ValueExt, bail, context, function, json,
    needs, path, state,
};

const READ: Needs = needs![read("/sys/**")];
const WRITE: Needs = needs![READ, write("{key}", "/sys/{key}")];

/// The real path of `key`, and what is there, if anything.
fn find(key: &str) -> Result<Option<(String, Kind)>> {
    let real = file::resolve(&path::join("/sys", key))?;
    Ok(file::kind(&real, false)?.map(|kind| (real, kind)))
}

/// An attribute's text, unless it has none or cannot be read.
fn text(path: &str) -> Result<Option<String>> {
    match file::read_text(path) {
        Err(Error::Failed(_)) => Ok(None),
        text => Ok(text?
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty())),
    }
}

fn typed(text: String) -> Value {
    let float = text.parse().ok().filter(|it: &f64| it.is_finite());
    let whole = text
        .parse::<i64>()
        .map(Value::from)
        .or_else(|_| text.parse::<u64>().map(Value::from));
    whole.ok().or(float.map(Value::from)).unwrap_or(text.into())
}

/// The attributes below `folder`, each with its name from there.
fn attributes(folder: &str) -> Result<impl Iterator<Item = (String, String)>> {
    let files = file::walk(folder, None)?
        .into_iter()
        .filter(|it| it.1 == Kind::File);
    let start = folder.len() + 1;
    Ok(files.map(move |(path, _)| (path[start..].to_owned(), path)))
}

fn value(key: &str) -> Result<Option<Value>> {
    let folder = match find(key)? {
        Some((folder, Kind::Directory)) => folder,
        Some((path, _)) => return Ok(text(&path)?.map(typed)),
        None => return Ok(None),
    };
    let mut tree = json!({});
    for (name, path) in attributes(&folder)? {
        if let Some(text) = text(&path)? {
            *name
                .split('/')
                .fold(&mut tree, |tree, part| &mut tree[part]) = typed(text);
        }
    }
    Ok(Some(tree))
}

/// An attribute's value, the values in a folder, or `False`.
#[function(name = "sysfs.read", needs(READ))]
fn read(
    /// A path, which may start below `/sys`, or a list of them.
    key: Value,
    /// The folder that they start in.
    #[arg(default = "")]
    root: String,
) -> Result<Value> {
    let Value::Array(keys) = key else {
        return Ok(value(&path::join(&root, &key.to_text()))?.unwrap_or(false.into()));
    };
    let mut all = Map::new();
    for key in keys.iter().map(Value::to_text) {
        all.extend(value(&path::join(&root, &key))?.map(|value| (key, value)));
    }
    Ok(all.into())
}

fn set(key: &str, value: &str) -> Result<()> {
    file::write_sysfs(&path::join("/sys", key), format!("{value}\n").as_bytes())
}

/// Sets an attribute, and says whether the kernel took that.
#[function(name = "sysfs.write", needs(WRITE))]
fn write(
    /// A path, which may start below `/sys`.
    key: String,
    /// The value.
    value: Line,
) -> Result<bool> {
    match set(&key, &value) {
        Err(Error::Failed(cause) | Error::NotFound(cause)) => {
            saltern_sdk::log::error(&cause);
            Ok(false)
        }
        done => done.map(|()| true),
    }
}

/// Reads an attribute, or with `value` sets it. For a folder it gives the real path.
#[function(name = "sysfs.attr", needs(WRITE))]
fn attr(
    /// A path, which may start below `/sys`.
    key: String,
    /// The value to set.
    value: Option<Line>,
) -> Result<Value> {
    match (find(&key)?, value) {
        (None, _) => Ok(false.into()),
        (Some((folder, Kind::Directory)), _) => Ok(folder.into()),
        (_, Some(value)) => write(key, value).map(Value::from),
        (_, None) => read(key.into(), String::new()),
    }
}

/// Where a path under `/sys` leads, or `False`.
#[function(name = "sysfs.target", needs(READ))]
fn target(
    /// A path, which may start below `/sys`.
    key: String,
    /// Give the whole path, and not only its last part.
    #[arg(default = true)]
    full: bool,
) -> Result<Value> {
    Ok(match find(&key)? {
        Some((real, _)) if full => real.into(),
        Some((real, _)) => path::basename(&real).into(),
        None => false.into(),
    })
}

/// The attributes in a folder that can be read (`r`), written (`w`) or both (`rw`), or `False`.
#[function(name = "sysfs.interfaces", needs(READ))]
fn interfaces(
    /// The folder, which may start below `/sys`.
    root: String,
) -> Result<Value> {
    let Some((folder, Kind::Directory)) = find(&root)? else {
        return Ok(false.into());
    };
    let [mut r, mut w, mut rw] = [const { Vec::new() }; 3];
    for (name, path) in attributes(&folder)? {
        match file::stat(&path, false)?.map(|it| it.mode & 0o600) {
            Some(0o400) => r.push(name),
            Some(0o200) => w.push(name),
            Some(0o600) => rw.push(name),
            _ => {}
        }
    }
    Ok(json!({"r": r, "w": w, "rw": rw}))
}

/// Keeps an attribute at a value, until the next boot.
#[state(name = "sysfs.present", needs(READ, write("{name}", "/sys/{name}")))]
fn present(
    /// A path, which may start below `/sys`.
    name: String,
    /// The value. Of a list such as `always [never]`, it is compared with the choice in brackets.
    value: Value,
    /// It has no effect.
    #[arg(name = "config")]
    _config: Option<String>,
) -> Result<Outcome> {
    let wanted =
        <Line as saltern_sdk::Arg>::from_value(value.clone()).context("Argument 'value'")?;
    let current = match find(&name)? {
        None => bail!("SysFS attribute {name} doesn't exist."),
        Some((_, Kind::Directory)) => bail!("{name} is not a SysFS attribute."),
        Some((path, _)) => text(&path)?.unwrap_or_default(),
    };
    let chosen = current.split_once('[').and_then(|it| it.1.split_once(']'));
    if chosen.map_or(&*current, |it| it.0) == &*wanted {
        return Outcome::succeeded(format!("SysFS attribute {name} is already set.")).into();
    }
    if context::is_test() {
        return Outcome::pending(format!("SysFS attribute {name} set to be changed.")).into();
    }
    set(&name, &wanted).context(format_args!("Failed to set {name} to {wanted}"))?;
    Ok(
        Outcome::succeeded(format!("Updated SysFS attribute {name} to {wanted}"))
            .change(name, value),
    )
}
