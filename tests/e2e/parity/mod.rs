//! Side by side: each folder of `tests/parity/` is applied by Salt and by Saltern, at the same path
//! of twin roots, and what they report and leave behind is compared.

mod compare;
mod coverage;
mod files;
mod record;
mod settings;

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Minion, Program, Result, digest, folders, lock, tools, trial, write};
use record::Record;
use settings::Settings;

/// Raise it when a change to the runner makes the cached records of Salt's runs wrong.
const RECORD_VERSION: u32 = 1;

/// Readies one program's minion, before the case's `setup.sh`.
type Prepare = fn(&mut Minion, Program) -> Result<()>;

/// What a test in Rust adds to a case's folder.
pub struct Additions<'a> {
    /// Names all that `prepare` gives Salt, whose record is kept only while this is the same.
    pub inputs: &'a str,
    pub prepare: Prepare,
    /// Goes on with Saltern's minion, once the two agree.
    pub afterwards: fn(&Minion) -> Result<()>,
}

impl Additions<'_> {
    const NONE: Self = Self {
        inputs: "",
        prepare: |_, _| Ok(()),
        afterwards: |_| Ok(()),
    };
}

/// Checks a case that lies outside `tests/parity/`.
pub fn check_with(name: &str, case: &Path, additions: &Additions) -> Result<()> {
    check(name, case, &Settings::read(case)?, additions)
}

pub fn trials() -> Vec<Trial> {
    let covered = trial(
        "parity::every_state_function_has_a_case",
        &[],
        coverage::every_state_function_has_a_case,
    );
    let trial = |(name, case): (String, std::path::PathBuf)| {
        let title = format!("parity::{name}");
        match Settings::read(&case) {
            Ok(settings) => trial(title, &settings.needs(), move || {
                check(&name, &case, &settings, &Additions::NONE)
            }),
            Err(error) => trial(title, &[], || Err(error)),
        }
    };
    let cases = folders("tests/parity").into_iter().map(trial);
    cases.chain([covered]).collect()
}

fn check(name: &str, case: &Path, settings: &Settings, additions: &Additions) -> Result<()> {
    // Results hold paths, so a case runs at one path for good, and waits its turn there.
    let user = rustix::process::geteuid().as_raw();
    let place = Path::new("/tmp").join(format!("saltern-parity-{user}/{name}"));
    let _turn = lock(&place)?;

    let key = cache_key(case, &place, settings, additions.inputs)?;
    let cached = tools().join(format!("parity/{name}-{}.json", &key[..16]));
    let make = |program| Record::make(program, case, &place, settings, additions.prepare);
    let salt = match fs::read(&cached).map(|json| serde_json::from_slice(&json)) {
        Ok(Ok(record)) => record,
        _ => {
            let (record, _) = make(settings.salt())?;
            record.check_fit_to_compare(settings)?;
            write(&cached, serde_json::to_vec_pretty(&record)?)?;
            record
        }
    };
    let (saltern, minion) = make(Program::Saltern)?;
    compare::report(&salt, &saltern, settings)
        .map_err(|error| error.context(format!("Salt's side is in {}", cached.display())))?;
    (additions.afterwards)(&minion)
}

/// A digest of all that Salt's side depends on, other than the machine.
fn cache_key(case: &Path, place: &Path, settings: &Settings, added: &str) -> Result<String> {
    let venv = settings.salt().venv().expect("Salt has a venv");
    let release = fs::read_to_string(venv.join(".requirements"))? + added;
    let mut inputs = files::snapshot(case, &|path| Some(path.to_owned()))?;
    // The settings count by their meaning, so that listing a difference costs no run of Salt.
    inputs.retain(|path, _| !matches!(path.as_str(), settings::FILE | "policy.yaml"));
    let key = (RECORD_VERSION, release, place, settings, inputs);
    Ok(digest(serde_json::to_vec(&key)?))
}
