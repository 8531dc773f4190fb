//! `clean`: finding what no state has put in a folder.

use std::collections::BTreeSet;

use saltern_sdk::file::Kind;
use saltern_sdk::{Result, path, replace, run};

use super::filter::Patterns;

/// What stays in a folder that is cleaned.
#[derive(Default)]
pub struct Keep {
    paths: BTreeSet<String>,
    trees: BTreeSet<String>,
}

fn memo_key(folder: &str) -> String {
    format!("recurse:{folder}")
}

/// Tells later states what a `file.recurse` has put in `folder`, by relative paths.
pub fn remember<'a>(folder: &str, paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let key = memo_key(folder);
    // `None` is a list that was too long to store. The whole folder is then kept.
    let known: Option<Vec<String>> = run::get(&key)?.unwrap_or(Some(Vec::new()));
    let all = known.map(|known| Vec::from_iter(known.into_iter().chain(paths.map(str::to_owned))));
    run::set(&key, all).or_else(|_| run::set(&key, ()))
}

impl Keep {
    /// What the `file` states that this one requires have put in `folder`.
    pub fn required(folder: &str) -> Result<Self> {
        let mut keep = Self::default();
        for other in run::requisites()
            .into_iter()
            .filter(|it| it.kind == "require" && it.module == "file")
        {
            let name = path::normalize(&path::expand_user(&other.name));
            if path::below(&name, folder).is_none() {
                continue;
            }
            match run::get::<Option<Vec<String>>>(&memo_key(&name))?.flatten() {
                Some(paths) => paths
                    .iter()
                    .for_each(|relative| keep.add(&path::join(&name, relative))),
                None => _ = keep.trees.insert(name.clone()),
            }
            keep.add(&name);
        }
        Ok(keep)
    }

    /// Keeps `path`, and so the folders that hold it.
    pub fn add(&mut self, path: &str) {
        for path in [path].into_iter().chain(path::ancestors(path)) {
            if !self.paths.insert(path.to_owned()) {
                break;
            }
        }
    }

    /// The rest of `found`, the walk of `folder`, less what `excluded` matches.
    pub fn strays(
        mut self,
        folder: &str,
        found: &[(String, Kind)],
        excluded: &Patterns,
    ) -> Result<Strays> {
        for (path, _) in found {
            if excluded.matches(path::below(path, folder).unwrap_or(path))? {
                self.add(path);
            }
        }
        let stays = |path: &str| {
            self.paths.contains(path) || path::ancestors(path).any(|it| self.trees.contains(it))
        };
        Ok(Strays(
            found
                .iter()
                .map(|(path, _)| path)
                .filter(|path| !stays(path))
                .cloned()
                .collect(),
        ))
    }
}

/// What `clean` removes.
#[derive(Default)]
pub struct Strays(pub BTreeSet<String>);

impl Strays {
    /// Those that no other holds.
    pub fn outermost(&self) -> Vec<&str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(|path| !self.0.contains(path::dirname(path)))
            .collect()
    }

    /// Removes them. A dry run only judges.
    pub fn remove(&self) -> Result<()> {
        replace::remove_all(self.outermost().into_iter())
    }
}
