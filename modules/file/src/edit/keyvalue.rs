//! `file.keyvalue`.

use saltern_sdk::{Args, Map, Outcome, Result, Value, ValueExt, bail, state};

use super::NAME;
use super::editor::Editor;
use crate::manage::HIDDEN;
use crate::text::keyvalue::{IfAbsent, KeyValues, Setting};

#[derive(Args)]
struct KeyValue {
    /// The file's path.
    name: String,
    /// A key.
    key: Option<String>,
    /// Its value.
    value: Value,
    /// Several keys and their values, instead.
    key_values: Option<Map>,
    /// What stands between a key and its value.
    #[arg(default = "=")]
    separator: String,
    /// Add a missing key at the end.
    append_if_not_found: bool,
    /// Add a missing key at the start.
    prepend_if_not_found: bool,
    /// Show the changed lines.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if the file is missing.
    ignore_if_missing: bool,
    /// How many lines of each key stay, or -1 for all.
    #[arg(default = 1)]
    count: i32,
    /// Characters before a key that are stripped to bring its line back, such as `'# '`.
    uncomment: Option<String>,
    /// Match keys in any case.
    key_ignore_case: bool,
    /// Match values in any case.
    value_ignore_case: bool,
    /// Make the file if it is missing.
    create_if_missing: bool,
    /// Delete the lines that start with none of the keys.
    prune: bool,
}

impl KeyValue {
    fn settings(&self) -> Result<Vec<Setting>> {
        let pairs = match (
            self.key.as_ref().filter(|_| !self.value.is_null()),
            &self.key_values,
        ) {
            (Some(_), Some(_)) => {
                bail!("file.keyvalue can not combine key_values with key and value")
            }
            (Some(key), None) => vec![(key, &self.value)],
            (None, Some(pairs)) if !pairs.is_empty() => pairs.iter().collect(),
            (None, _) => bail!("file.keyvalue key and value not supplied and key_values is empty"),
        };
        let setting = |(key, value): (&String, &Value)| {
            let text = value.to_text().trim_end_matches(['\r', '\n']).to_owned();
            if [key, &text].iter().any(|part| part.contains(['\r', '\n'])) {
                bail!(
                    "The key {key:?} or its value has a line break, which would add a line of its own"
                );
            }
            Ok(Setting {
                key: key.clone(),
                value: text,
                converted_from: (!value.is_string()).then(|| value.type_name()),
            })
        };
        pairs.into_iter().map(setting).collect()
    }
}

/// Sets keys in a file of `key=value` lines.
#[state(needs(NAME))]
fn keyvalue(args: KeyValue) -> Result<Outcome> {
    let settings = args.settings()?;
    if args.separator.is_empty() {
        bail!("The separator cannot be empty");
    }
    let editor = Editor::open(&args.name, None)?;
    let path = &editor.path;
    if !editor.exists() && !args.create_if_missing {
        let outcome = if args.ignore_if_missing {
            Outcome::succeeded
        } else {
            Outcome::failed
        };
        return Ok(outcome(format!("unable to open {path}")));
    }
    let edit = KeyValues {
        settings: &settings,
        separator: &args.separator,
        count: usize::try_from(args.count).ok(),
        uncomment: args.uncomment.as_deref(),
        key_ignore_case: args.key_ignore_case,
        value_ignore_case: args.value_ignore_case,
        prune: args.prune,
        if_absent: match (
            args.append_if_not_found || !editor.exists(),
            args.prepend_if_not_found,
        ) {
            (true, _) => IfAbsent::Append,
            (false, true) => IfAbsent::Prepend,
            (false, false) => IfAbsent::Skip,
        },
    };
    let edited = edit.apply(editor.text());
    let (changed, pruned) = (edited.changed, edited.pruned);
    if changed + pruned == 0 || editor.save(&edited.text)?.is_none() {
        return Outcome::succeeded("").protecting(path, false);
    }
    let outcome = match editor.dry_run {
        true => Outcome::pending(format!(
            "File {path} is set to be changed ({changed} lines modified, {pruned} deleted)"
        )),
        false => Outcome::succeeded(format!("Changed {changed}, deleted {pruned} lines")),
    };
    Ok(outcome.change(
        "diff",
        if args.show_changes {
            edited.summary.concat()
        } else {
            HIDDEN.into()
        },
    ))
}
