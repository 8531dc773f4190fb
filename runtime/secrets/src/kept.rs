//! Handing a job's secrets on to a later job, which cannot decrypt them again.

use saltern_value::{Value, list};

use crate::Secrets;
use crate::search::Reach;

const REACHES: [(&str, Reach); 3] = [
    ("credential", Reach::AsCredential),
    ("word", Reach::AsWord),
    ("anywhere", Reach::Anywhere),
];

impl Secrets {
    /// The secrets themselves, in the clear, for [`Self::take_over`].
    pub fn hand_over(&self) -> Value {
        let entry = |(secret, reach): (&[u8], Reach)| {
            let name = REACHES.iter().find(|(_, it)| *it == reach);
            list![secret, name.map(|(name, _)| *name)]
        };
        self.0.read().all().map(entry).collect()
    }

    /// Adds those that another job has handed over.
    pub fn take_over(&self, handed: &Value) {
        let mut known = self.0.write();
        for entry in handed.one_or_many() {
            if let [secret, name] = &entry.one_or_many()[..]
                && let Some(secret) = secret.as_bytes()
            {
                let reach = REACHES.iter().find(|(it, _)| name == it);
                known.insert(secret, reach.map_or(Reach::Anywhere, |(_, reach)| *reach));
            }
        }
    }
}
