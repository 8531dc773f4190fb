//! Which library has a module that Saltern lacks.
//!
//! `elsewhere.tsv` lists the names under which the files of Salt 3008.4 and of well-known extensions load,
//! but for those that are built in.

use super::Kind;
use crate::caller::Caller;

/// Each row's library, kind and names.
fn rows() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let row = |line: &'static str| {
        let mut cells = line.split('\t');
        Some((cells.next()?, cells.next()?, cells.next()?))
    };
    include_str!("elsewhere.tsv")
        .lines()
        .skip(1)
        .filter_map(row)
}

impl Caller {
    /// How to get the module of the function `name`, if a library is known to have it and no file here does.
    pub(crate) fn where_to_get(&self, kind: Kind, name: &str) -> Option<String> {
        let (module, _) = name.split_once('.')?;
        let (library, ..) = rows().find(|(_, folder, names)| {
            *folder == kind.name() && names.split(' ').any(|it| it == module)
        })?;
        let mut files = self
            .python_files(kind)
            .iter()
            .chain(self.library_files(kind));
        if files.any(|file| file.is_called(module)) {
            return None;
        }
        let (owner, arguments) = match library.strip_prefix("saltext-") {
            Some(name) => (
                format!("The extension {library}"),
                format!("{name} WHEEL..."),
            ),
            None => (
                "Salt itself".into(),
                format!("{library} /opt/saltstack/salt"),
            ),
        };
        Some(format!(
            "{owner} has {module}. To add it, run: saltern library install {arguments} --allow-unsigned"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_whole_and_has_a_kind() {
        let kinds = rows().filter_map(|(_, kind, _)| Kind::named(kind));
        let lines = include_str!("elsewhere.tsv").lines();
        assert_eq!(kinds.count(), lines.count() - 1);
    }
}
