//! What holds with no setting: no secret leaks, no data is destroyed, and no run is cut off.

mod edits;
pub mod journal;
mod limits;
mod policy;
mod replacing;
mod secrets;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let areas = [
        edits::trials,
        journal::trials,
        limits::trials,
        policy::trials,
        replacing::trials,
        secrets::trials,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}
