//! Reading unified diffs, and applying them as `patch` does: at an offset, and with fuzz.

use std::cmp::Reverse;

use super::lines::{chomp, split};

/// What a diff does to one file.
#[derive(Debug, PartialEq)]
pub struct FilePatch<'a> {
    /// The file's name before, or `None` if the diff creates it.
    pub old_name: Option<&'a str>,
    /// The file's name after, or `None` if the diff deletes it.
    pub new_name: Option<&'a str>,
    /// Whether git says that the file which it creates is a program.
    pub is_program: bool,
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

/// Reads a unified diff. Text around the files' sections, such as a commit message, is skipped.
pub fn parse(diff: &str) -> Result<Vec<FilePatch<'_>>, String> {
    let mut reader = Reader {
        rest: diff,
        number: 0,
    };
    let (mut files, mut is_program) = (Vec::new(), false);
    while let Some(line) = reader.next() {
        let unsupported = [
            "GIT binary patch",
            "Binary files ",
            "rename from ",
            "copy from ",
            "old mode ",
            "new file mode 120000",
            // Git makes and removes an empty file with no hunk.
            "index 0000000..e69de29",
            "index e69de29..0000000",
        ];
        is_program |= chomp(line) == "new file mode 100755";
        if line.starts_with("@@ -") {
            let number = reader.number;
            return Err(format!(
                "line {number}: this hunk follows neither a file's name nor a whole hunk"
            ));
        }
        if unsupported.iter().any(|start| line.starts_with(start)) {
            return Err(format!(
                "line {}: '{}' is not supported, only changes of text",
                reader.number,
                chomp(line)
            ));
        }
        let (Some(old), true) = (line.strip_prefix("--- "), reader.rest.starts_with("+++ ")) else {
            continue;
        };
        let new = reader.next().map_or("", |line| &line[4..]);
        let mut hunks = Vec::new();
        while reader.rest.starts_with("@@ -") {
            hunks.push(
                reader
                    .hunk()
                    .ok_or_else(|| format!("line {}: the hunk is malformed", reader.number))?,
            );
        }
        if hunks.is_empty() {
            return Err(format!(
                "line {}: no hunk follows the file's name",
                reader.number
            ));
        }
        // What may follow is the next file, or the signature of a mail.
        let is_other = ["--- ", "-- \n", "-- \r", "--\n"]
            .iter()
            .any(|start| reader.rest.starts_with(start));
        if reader.rest.starts_with(['+', '-']) && !is_other {
            let number = reader.number + 1;
            return Err(format!(
                "line {number}: the hunk has more lines than its @@ line says"
            ));
        }
        files.push(FilePatch {
            is_program: std::mem::take(&mut is_program),
            old_name: file_name(old),
            new_name: file_name(new),
            hunks,
        });
    }
    if files.is_empty() {
        let problem = if diff.contains("\n***************") {
            "a context diff is not supported"
        } else {
            "it holds no unified diff"
        };
        return Err(format!("{problem}. Make one with 'diff -u' or 'git diff'"));
    }
    Ok(files)
}

/// The name in a header, or `None` if it says that there is no file: by name, or as `diff -N` does, by date.
fn file_name(header: &str) -> Option<&str> {
    let (name, date) = chomp(header)
        .split_once('\t')
        .unwrap_or((chomp(header), ""));
    let at_epoch = date.starts_with("1970-01-01 00:00:00") && date.ends_with("+0000");
    (name != "/dev/null" && !at_epoch).then_some(name)
}

struct Reader<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let line = split(self.rest).next()?;
        self.rest = &self.rest[line.len()..];
        self.number += 1;
        Some(line)
    }

    fn hunk(&mut self) -> Option<Hunk<'a>> {
        let source = self.rest;
        let (old, new) = self
            .next()?
            .strip_prefix("@@ -")?
            .split_once(" @@")?
            .0
            .split_once(" +")?;
        let ((old_start, mut old_left), (new_start, mut new_left)) = (range(old)?, range(new)?);
        let mut lines = Vec::new();
        while old_left > 0 || new_left > 0 {
            let line = self.next()?;
            let (side, mut text) = match line.as_bytes()[0] {
                b' ' => (Side::Both, &line[1..]),
                b'-' => (Side::Old, &line[1..]),
                b'+' => (Side::New, &line[1..]),
                // Editors strip the lone space of an empty line of context.
                b'\n' | b'\r' => (Side::Both, line),
                _ => return None,
            };
            old_left = old_left.checked_sub(usize::from(side != Side::New))?;
            new_left = new_left.checked_sub(usize::from(side != Side::Old))?;
            if self.rest.starts_with('\\') {
                self.next();
                text = text.strip_suffix('\n').unwrap_or(text);
            }
            lines.push((side, text));
        }
        Some(Hunk {
            source: &source[..source.len() - self.rest.len()],
            starts: (old_start, new_start),
            lines,
        })
    }
}

/// Reads `line,count` as the number of lines before the range, and its length.
fn range(text: &str) -> Option<(usize, usize)> {
    let (line, count) = text.split_once(',').unwrap_or((text, "1"));
    let (line, count): (usize, usize) = (line.parse().ok()?, count.parse().ok()?);
    Some((line.saturating_sub(usize::from(count > 0)), count))
}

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
            old_name: self.new_name,
            new_name: self.old_name,
            is_program: false,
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
        misfit(&self.reversed()).is_some_and(|undo| misfit(self).is_none_or(|redo| undo < redo))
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

        (0..=tolerance.fuzz.min(context)).find_map(|fuzz| {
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
        for rest in [
            "+g\n",
            "\n@@ -9 +9 @@\n-x\n+y\n",
            "index 0000000..e69de29\n",
        ] {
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
