//! Applying diffs as `patch` does: at an offset, and with fuzz.

mod context;
mod read;

use std::cmp::Reverse;

pub use read::parse;

use super::lines::split;

/// What a diff does to one file.
#[derive(Debug, Default, PartialEq)]
pub struct FilePatch<'a> {
    /// The file's name before, or `None` if the diff creates it.
    pub old_name: Option<String>,
    /// The file's name after, or `None` if the diff deletes it.
    pub new_name: Option<String>,
    /// Whether git says that it moves from the one to the other.
    pub is_rename: bool,
    /// Its mode before and after, where git speaks of that.
    pub modes: (Option<u32>, Option<u32>),
    hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, PartialEq)]
struct Hunk<'a> {
    /// The hunk as the diff has it, for a reject file.
    source: &'a str,
    /// How many lines precede it, in the old file and in the new.
    starts: (usize, usize),
    lines: Vec<(Side, &'a str)>,
}

/// Which version of the file has a line.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Both,
    Old,
    New,
}

/// How loosely a hunk may fit.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// How many lines of context at either end may differ.
    pub fuzz: usize,
    /// Whether any run of blanks matches any other.
    pub ignore_whitespace: bool,
}

/// The hunks that fit nowhere: their numbers from 1, and their text.
pub type Rejects<'a> = Vec<(usize, &'a str)>;

impl<'a> FilePatch<'a> {
    /// The patch that undoes this one.
    pub fn reversed(&self) -> FilePatch<'a> {
        let flip = |&(side, text): &(Side, &'a str)| match side {
            Side::Both => (Side::Both, text),
            Side::Old => (Side::New, text),
            Side::New => (Side::Old, text),
        };
        let hunks = self.hunks.iter().map(|hunk| Hunk {
            source: hunk.source,
            starts: (hunk.starts.1, hunk.starts.0),
            lines: hunk.lines.iter().map(flip).collect(),
        });
        FilePatch {
            old_name: self.new_name.clone(),
            new_name: self.old_name.clone(),
            is_rename: self.is_rename,
            modes: (self.modes.1, self.modes.0),
            hunks: hunks.collect(),
        }
    }

    /// Whether `text` already has this patch: undoing it fits better than applying it. Less fuzz is
    /// better, then lying nearer to the lines that the diff names, then matching more lines.
    pub fn is_applied(&self, text: &str, tolerance: Tolerance) -> bool {
        let longest = self.hunks.iter().map(|hunk| hunk.lines.len()).max();
        let misfit = |patch: &FilePatch| {
            let lines = patch.hunks.iter().flat_map(|hunk| &hunk.lines);
            let matched = Reverse(lines.filter(|(side, _)| *side == Side::Old).count());
            (0..=tolerance.fuzz.min(longest?)).find_map(|fuzz| {
                let (_, distance) = patch.place(text, Tolerance { fuzz, ..tolerance }).ok()?;
                Some((fuzz, distance, matched))
            })
        };
        // Of a removal, only the context is left to match, and fuzz drops most of that.
        let is_still_there = |hunk: &Hunk| {
            let side = |wanted| hunk.lines.iter().filter(move |(side, _)| *side == wanted);
            let removed: String = side(Side::Old).map(|(_, line)| *line).collect();
            side(Side::New).next().is_none() && text.contains(&removed)
        };
        let undo = misfit(&self.reversed());
        let undo = undo.filter(|(fuzz, ..)| *fuzz == 0 || !self.hunks.iter().any(is_still_there));
        undo.is_some_and(|undo| misfit(self).is_none_or(|redo| undo < redo))
    }

    /// The patched text, if every hunk fits.
    pub fn apply(&self, text: &str, tolerance: Tolerance) -> Result<String, Rejects<'a>> {
        self.place(text, tolerance).map(|(patched, _)| patched)
    }

    /// The patched text, and by how many lines in all the hunks lay off.
    fn place(&self, text: &str, tolerance: Tolerance) -> Result<(String, usize), Rejects<'a>> {
        let lines: Vec<&str> = split(text).collect();
        let (mut out, mut rejects) = (String::with_capacity(text.len()), Rejects::new());
        let (mut done, mut offset, mut distance) = (0, 0, 0_usize);
        for (number, hunk) in (1..).zip(&self.hunks) {
            let expected = hunk.starts.0.saturating_add_signed(offset);
            let must_be_empty = self.old_name.is_none() && !text.is_empty();
            let Some(start) = hunk
                .locate(&lines, done, expected, tolerance)
                .filter(|_| !must_be_empty)
            else {
                rejects.push((number, hunk.source));
                continue;
            };
            distance = distance.saturating_add(start.abs_diff(expected));
            offset = start.wrapping_sub(hunk.starts.0).cast_signed();
            // Context is copied from the file, where it may differ from the hunk's.
            let mut at = start;
            for &(side, line) in &hunk.lines {
                if side != Side::Both {
                    out.extend(lines[done..at].iter().copied());
                    done = at + usize::from(side == Side::Old);
                }
                if side == Side::New {
                    if !out.is_empty() && !out.ends_with('\n') {
                        out.push('\n');
                    }
                    out.push_str(line);
                } else {
                    at += 1;
                }
            }
        }
        out.extend(lines[done..].iter().copied());
        if rejects.is_empty() {
            Ok((out, distance))
        } else {
            Err(rejects)
        }
    }
}

impl Hunk<'_> {
    /// Where the hunk fits, from line `floor` on: with the least fuzz, then nearest to `expected`.
    fn locate(
        &self,
        lines: &[&str],
        floor: usize,
        expected: usize,
        tolerance: Tolerance,
    ) -> Option<usize> {
        let old: Vec<&str> = self
            .lines
            .iter()
            .filter(|(side, _)| *side != Side::New)
            .map(|(_, text)| *text)
            .collect();
        let is_context = |line: &&(Side, &str)| line.0 == Side::Both;
        let leading = self.lines.iter().take_while(is_context).count();
        let trailing = self.lines[leading..]
            .iter()
            .rev()
            .take_while(is_context)
            .count();
        let context = leading.max(trailing);
        let same = |a: &str, b: &str| {
            a == b || (tolerance.ignore_whitespace && a.split_whitespace().eq(b.split_whitespace()))
        };

        // With no context left, a hunk that only adds would fit anywhere, on every run.
        let only_adds = self.lines.iter().all(|(side, _)| *side != Side::Old);
        (0..=tolerance.fuzz.min(context.saturating_sub(only_adds.into()))).find_map(|fuzz| {
            // Less context on one side means that the hunk was cut short by that end of the file.
            let (skip_first, skip_last) = (
                (fuzz + leading).checked_sub(context),
                (fuzz + trailing).checked_sub(context),
            );
            let compared = skip_first.unwrap_or(0)..old.len() - skip_last.unwrap_or(0);
            let last = lines.len().checked_sub(compared.end)?;
            let fits = |&start: &usize| {
                (floor..=last).contains(&start)
                    && (skip_first.is_some() || self.starts.0 > 0 || start == 0)
                    && (skip_last.is_some() || start == last)
                    && compared.clone().all(|at| same(lines[start + at], old[at]))
            };
            let expected = expected.min(last);
            (0..=last)
                .flat_map(|away| [Some(expected + away), expected.checked_sub(away)])
                .flatten()
                .find(fits)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: Tolerance = Tolerance {
        fuzz: 2,
        ignore_whitespace: false,
    };
    const DIFF: &str =
        "A message.\n--- a/f\t2020-01-01\n+++ b/f\n@@ -2,5 +2,5 @@ fn\n b\n c\n-d\n+D\n e\n f\n";

    fn apply(diff: &str, text: &str) -> Option<String> {
        parse(diff).unwrap()[0].apply(text, DEFAULT).ok()
    }

    #[test]
    fn a_hunk_fits_at_an_offset_and_with_fuzz() {
        assert_eq!(
            apply(DIFF, "a\nb\nc\nd\ne\nf\n").unwrap(),
            "a\nb\nc\nD\ne\nf\n"
        );
        assert_eq!(
            apply(DIFF, "0\n0\na\nB\nc\nd\ne\nF\n").unwrap(),
            "0\n0\na\nB\nc\nD\ne\nF\n"
        );
        assert_eq!(apply(DIFF, "a\nb\nc\nx\ne\nf\n"), None);
        assert_eq!(apply(DIFF, ""), None);
    }

    #[test]
    fn an_addition_is_not_made_twice() {
        let diff = "--- f\n+++ f\n@@ -1,2 +1,3 @@\n a\n b\n+c\n";
        let patch = &parse(diff).unwrap()[0];
        assert!(!patch.is_applied("a\nb\n", DEFAULT));
        assert!(patch.is_applied("a\nb\nc\n", DEFAULT));
    }

    #[test]
    fn a_twin_further_down_is_not_patched_too() {
        let patch = &parse(DIFF).unwrap()[0];
        assert!(patch.is_applied("a\nb\nc\nD\ne\nf\nb\nc\nd\ne\nf\n", DEFAULT));
        assert!(!patch.is_applied("a\nb\nc\nd\ne\nf\nb\nc\nD\ne\nf\n", DEFAULT));
    }

    #[test]
    fn no_change_is_passed_over() {
        for rest in ["+g\n", "\n@@ -9 +9 @@\n-x\n+y\n"] {
            assert!(parse(&format!("{DIFF}{rest}")).is_err(), "{rest}");
        }
    }

    #[test]
    fn a_missing_final_newline_is_kept_track_of() {
        let diff = "--- f\n+++ f\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n";
        assert_eq!(apply(diff, "a").unwrap(), "b\n");
        assert_eq!(
            parse(diff).unwrap()[0]
                .reversed()
                .apply("b\n", DEFAULT)
                .unwrap(),
            "a"
        );
    }

    #[test]
    fn a_new_file_does_not_overwrite_another() {
        let diff = "--- /dev/null\n+++ f\n@@ -0,0 +1 @@\n+a\n";
        assert_eq!(apply(diff, "").unwrap(), "a\n");
        assert_eq!(apply(diff, "other\n"), None);
    }

    #[test]
    fn a_damaged_diff_names_its_line() {
        assert!(
            parse("--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\n?\n")
                .unwrap_err()
                .starts_with("line 5")
        );
        assert!(
            parse("1c1\n< a\n---\n> b\n")
                .unwrap_err()
                .contains("diff -u")
        );
    }

    #[test]
    fn no_cut_of_a_diff_panics() {
        for cut in 0..DIFF.len() {
            for patch in parse(&DIFF[..cut]).unwrap_or_default() {
                assert!(patch.apply("b\n", DEFAULT).is_err());
            }
        }
    }
}
