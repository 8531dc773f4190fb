//! Narrowing down the names that a glob could match, so that many globs need not each try every name.

use rustc_hash::FxHashMap;
use saltern_pattern::glob_literals;

/// For each run of three bytes, the numbers of the names that have it.
pub(super) struct Trigrams(FxHashMap<[u8; 3], Vec<usize>>);

impl Trigrams {
    pub(super) fn of<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut holders = FxHashMap::<_, Vec<_>>::default();
        for (number, name) in names.enumerate() {
            for run in name.as_bytes().array_windows() {
                let numbers = holders.entry(*run).or_default();
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
            }
        }
        Self(holders)
    }

    /// The names that have the rarest run of `glob`. `None` if it has no run, and so may match any.
    pub(super) fn candidates(&self, glob: &str) -> Option<&[usize]> {
        let runs = glob_literals(glob).flat_map(|text| text.as_bytes().array_windows::<3>());
        runs.map(|run| self.0.get(run).map_or(&[][..], Vec::as_slice))
            .min_by_key(|numbers| numbers.len())
    }
}

#[cfg(test)]
mod tests {
    use saltern_pattern::fnmatch;

    use super::*;

    #[test]
    fn no_match_is_left_out_and_most_others_are() {
        let names = [
            "/app1/a.conf",
            "/app12/b.conf",
            "/app2/[x",
            "a]b",
            "/été/é",
            "ab",
        ];
        let trigrams = Trigrams::of(names.into_iter());
        for (glob, candidates) in [
            ("/app1/*", Some(&[0][..])),
            ("*.conf", Some(&[0, 1])),
            ("/app[12]/?.conf", Some(&[0, 1])),
            ("/app[!abc]2/*", Some(&[0, 1, 2])),
            ("*2/[x", None),
            ("a[]]b", None),
            ("/?té/*", Some(&[4])),
            ("*zzz*", Some(&[])),
        ] {
            assert_eq!(trigrams.candidates(glob), candidates, "{glob}");
            for (number, name) in names.iter().enumerate() {
                let is_candidate = candidates.is_none_or(|all| all.contains(&number));
                assert!(is_candidate || !fnmatch(name, glob), "{glob} {name}");
            }
        }
    }
}
