//! What the daemon would use by itself: for its schedule, its beacons and the mine.

use anyhow::Result;
use saltern_minion::{Duty, Request, Uses, duties};

use super::subject::Subject;
use super::{Finding, Kind};

/// Adds each function, returner and beacon that the config or the pillar names and Saltern lacks.
pub fn check(subject: &Subject, findings: &mut Vec<Finding>) -> Result<()> {
    // A pillar that does not compile is a finding already.
    let survey = subject.minion.survey(subject.master.clone());
    let (_, pillar) = survey.unwrap_or_default();
    let duties = duties(subject.minion.config(), &pillar);
    if duties.is_empty() {
        return Ok(());
    }
    let functions = subject.names(Request::new("sys.list_functions"))?;
    let beacons =
        subject.names(Request::new("beacons.list_available").kwarg("return_yaml", false))?;
    for Duty { place, uses, .. } in duties {
        let (kind, problem, remedy) = match uses {
            Uses::Function(name) if !functions.contains(&name) => (
                Kind::Function,
                format!("Saltern has no function {name}."),
                "Use one that `saltern call --doc` lists, or add a module.",
            ),
            Uses::Beacon(name) if !beacons.contains(&name) => (
                Kind::Function,
                format!("Saltern has no beacon {name}."),
                "Use one that `beacons.list_available` lists, or add a module.",
            ),
            Uses::Returner(name) => (
                Kind::Function,
                format!("Saltern has no returner {name}."),
                "Let the master store the results, with `event_return` or `master_job_cache`.",
            ),
            Uses::Fault(cause) => (
                Kind::Option,
                format!("It will not run: {cause}"),
                "Correct the entry, or remove it.",
            ),
            Uses::Function(_) | Uses::Beacon(_) => continue,
        };
        findings.push(Finding {
            kind,
            place,
            problem,
            remedy,
        });
    }
    Ok(())
}
