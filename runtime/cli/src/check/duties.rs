//! What the daemon would use by itself: for its schedule, its beacons and the mine.

use anyhow::Result;
use saltern_minion::{Beacon, BeaconEntry, Duty, Error, Missing, Uses};
use saltern_policy::{Access, Capability};
use saltern_value::Dict;

use super::states::is_refusal;
use super::subject::Subject;
use super::{Failure, Finding, Kind, calls};

/// A finding's kind, problem and remedy.
type Obstacle = (Kind, String, &'static str);

/// Adds what would keep each duty from being done, and returns the beacons that would fail for some
/// other reason.
pub fn check(
    subject: &Subject,
    duties: Vec<Duty>,
    pillar: &Dict,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Failure>> {
    let mut failures = Vec::new();
    let inventory = &subject.inventory;
    for Duty { place, uses, .. } in duties {
        let obstacle = match uses {
            Uses::Function(call) if let Err(missing) = inventory.function(&call.function) => {
                Some(no_function(&call.function, missing))
            }
            Uses::Function(call) if calls::call_starts_salt(&call) => Some(starting_salt()),
            Uses::Function(call) => denial(subject, &call.function)?,
            Uses::Beacon(entry) if let Err(missing) = inventory.beacon(&entry) => Some((
                Kind::Function,
                lack("beacon", &entry.module, missing),
                "Add a library or a module that has it, or use one that `beacons.list_available` lists.",
            )),
            Uses::Beacon(entry) if !entry.is_enabled => None,
            Uses::Beacon(entry) => {
                try_beacon(subject, entry, pillar)?.unwrap_or_else(|mut comment| {
                    subject.mask(&mut comment);
                    let (place, id) = (place.clone(), place.clone());
                    failures.push(Failure { place, id, comment });
                    None
                })
            }
            Uses::Returner(name) => returner(subject, &name)?,
            Uses::Fault(cause) => Some(fault(&cause)),
        };
        findings.extend(obstacle.map(|(kind, problem, remedy)| Finding {
            kind,
            place,
            state: None,
            problem,
            remedy,
        }));
    }
    Ok(failures)
}

/// What stands in a beacon's way. The inner error is a failure that may not be Saltern's.
fn try_beacon(
    subject: &Subject,
    entry: BeaconEntry,
    pillar: &Dict,
) -> Result<Result<Option<Obstacle>, String>> {
    if let Some(denial) = denial(subject, &entry.function())? {
        return Ok(Ok(Some(denial)));
    }
    let beacon = Beacon::new(entry, subject.minion.clone(), pillar.clone());
    Ok(match beacon.rehearse() {
        Ok(()) => Ok(None),
        Err(Error::Arguments(cause) | Error::Unavailable(cause)) => Ok(Some(fault(&cause))),
        // What a dry run denies, a real poll may be allowed.
        Err(Error::Denied(cause)) if !cause.contains("test=True") => Ok(Some(denied(cause))),
        Err(error) if is_refusal(&error.to_string()) => Ok(Some(fault(&error.to_string()))),
        Err(error) => Err(error.to_string()),
    })
}

/// Why the policy would not let the daemon call `function`.
fn denial(subject: &Subject, function: &str) -> Result<Option<Obstacle>> {
    let access = Access::new(Capability::Call, function);
    let denial = subject.minion.explain(None, None, &access, None)?.err();
    let denial = denial.filter(|_| subject.minion.policy().enforces());
    Ok(denial.map(|denial| denied(denial.to_string())))
}

fn denied(problem: String) -> Obstacle {
    (
        Kind::Denied,
        problem,
        "Change the entry, or allow it in policy.d.",
    )
}

fn fault(cause: &str) -> Obstacle {
    (
        Kind::Option,
        format!("It will not run: {cause}"),
        "Correct the entry, or remove it.",
    )
}

fn lack(what: &str, name: &str, missing: Missing) -> String {
    let hint = missing.hint.iter().map(|hint| format!(" {hint}"));
    format!("Saltern has no {what} {name}.{}", String::from_iter(hint))
}

pub fn no_function(name: &str, missing: Missing) -> Obstacle {
    (
        Kind::Function,
        lack("function", name, missing),
        "Add a library or a module that has it, or use one that `saltern call --doc` lists, such as cmd.run.",
    )
}

/// What would keep a result from the returner `name`.
pub fn returner(subject: &Subject, name: &str) -> Result<Option<Obstacle>> {
    match subject.inventory.returner(name) {
        Ok(function) => denial(subject, &function),
        Err(missing) => Ok(Some((
            Kind::Function,
            lack("returner", name, missing),
            "Add a library that has it, or let the master store the results, with `event_return` or `master_job_cache`.",
        ))),
    }
}

pub fn starting_salt() -> Obstacle {
    (
        Kind::Unsupported,
        "Its command starts the unit salt-minion, which stops Saltern's.".into(),
        "Use a service state or function, in which that name means Saltern once you have switched.",
    )
}
