//! `test.check_pillar`.

use saltern_sdk::{Args, Outcome, Result, Status, Value, ValueExt, bail, context, state};

#[derive(Args)]
struct Checks {
    /// A label.
    #[arg(name = "name")]
    _name: Value,
    /// Keys that must have a value.
    present: Vec<String>,
    /// Keys that must be bools.
    boolean: Vec<String>,
    /// Keys that must be integers.
    integer: Vec<String>,
    /// Keys that must be strings.
    string: Vec<String>,
    /// Keys that must be lists.
    listing: Vec<String>,
    /// Keys that must be maps.
    dictionary: Vec<String>,
    /// List the keys that pass, too.
    verbose: bool,
}

/// Fails unless pillar has these keys, with these types.
#[state(needs(
    pillar("{present[]}", "{boolean[]}", "{integer[]}"),
    pillar("{string[]}", "{listing[]}", "{dictionary[]}"),
))]
fn check_pillar(args: Checks) -> Result<Outcome> {
    let checks: [(_, &[&str], _); _] = [
        (args.present, &[], "None"),
        (args.boolean, &["bool"], "<class 'bool'>"),
        (args.integer, &["int", "bool"], "<class 'int'>"),
        (args.string, &["str"], "(<class 'str'>,)"),
        (args.listing, &["list"], "<class 'list'>"),
        (args.dictionary, &["dict"], "<class 'dict'>"),
    ];
    if checks.iter().all(|(keys, ..)| keys.is_empty()) {
        bail!("Nothing to check: give present, boolean, integer, string, listing or dictionary");
    }
    let (mut faults, mut passes) = (String::new(), String::new());
    for (keys, types, label) in checks {
        for key in keys {
            match context::pillar(&key)?.unwrap_or_default() {
                Value::Null => faults += &format!("Pillar key \"{key}\" is missing.\n"),
                value if types.is_empty() || types.contains(&value.type_name()) => {
                    passes += &format!("- {key} ({label})\n");
                }
                _ => faults += &format!("Pillar key \"{key}\" is not {label}.\n"),
            }
        }
    }
    let status = if faults.is_empty() {
        Status::Succeeded
    } else {
        Status::Failed
    };
    let mut outcome = Outcome::new(status, faults);
    if args.verbose && !passes.is_empty() {
        outcome.comment += &format!("Those keys passed the check:\n{passes}");
    }
    Ok(outcome)
}
