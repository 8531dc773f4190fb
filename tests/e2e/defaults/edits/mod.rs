//! Edits lose nothing: beside other writers and one another, in a file of any size or encoding.

mod appends;
mod at_once;
mod contents;
mod exposed;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let areas = [
        appends::trials(),
        at_once::trials(),
        contents::trials(),
        exposed::trials(),
    ];
    areas.into_iter().flatten().collect()
}

impl crate::support::Minion {
    /// The absolute path of a file in the folder that states manage.
    fn managed(&self, name: &str) -> String {
        self.root().join(name).display().to_string()
    }
}
