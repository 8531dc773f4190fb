//! Reading a diff, with git's lines about names and modes.

use super::{FilePatch, Hunk, Side, context};
use crate::text::lines::{chomp, split};

/// What git can say that is no change of a text, a name or a mode.
const UNSUPPORTED: [&str; 5] = [
    "GIT binary patch",
    "Binary files ",
    "copy from ",
    "new file mode 120000",
    "new file mode 160000",
];

/// Reads a unified or context diff. Text around the files' sections, such as a commit message, is skipped.
pub fn parse(diff: &str) -> Result<Vec<FilePatch<'_>>, String> {
    let mut reader = Reader {
        rest: diff,
        number: 0,
    };
    let mut files = Vec::new();
    while let Some(line) = reader.next() {
        let file = reader.file(line);
        files.extend(file.map_err(|problem| format!("line {}: {problem}", reader.number))?);
    }
    if files.is_empty() {
        return Err("it holds no unified diff. Make one with 'diff -u' or 'git diff'".into());
    }
    Ok(files)
}

/// The name in a header, or `None` if it says that there is no file: by name, or as `diff -N` does, by date.
fn file_name(header: &str) -> Option<String> {
    let (name, date) = chomp(header)
        .split_once('\t')
        .unwrap_or((chomp(header), ""));
    let at_epoch = date.starts_with("1970-01-01 00:00:00") && date.ends_with("+0000")
        || date == "Thu Jan  1 00:00:00 1970";
    (name != "/dev/null" && !at_epoch).then(|| unquote(name))
}

/// A name with unusual characters is written as a string is in C.
fn unquote(name: &str) -> String {
    let Some(quoted) = name
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return name.into();
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return saltern_sdk::path::from_bytes(&bytes),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                let control = (7..).zip(b"abtnvfr").find(|(_, own)| **own == letter);
                (control.map_or(letter, |(code, _)| code), 2)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// The two names after `diff --git`, which may have blanks in them.
fn git_names(names: &str) -> Option<(&str, &str)> {
    let at = names
        .find(" \"b/")
        .or(names.find(" b/"))
        .unwrap_or(names.len() / 2);
    Some((names.get(..at)?, names.get(at + 1..)?))
}

pub struct Reader<'a> {
    pub rest: &'a str,
    number: usize,
}

impl<'a> Reader<'a> {
    pub fn next(&mut self) -> Option<&'a str> {
        let line = split(self.rest).next()?;
        self.rest = &self.rest[line.len()..];
        self.number += 1;
        Some(line)
    }

    /// The `text` of the last line, without its end if a note follows that the file has none.
    pub fn ended(&mut self, text: &'a str) -> &'a str {
        if !self.rest.starts_with('\\') {
            return text;
        }
        self.next();
        text.strip_suffix('\n').unwrap_or(text)
    }

    /// The section that starts with `line`, if one does.
    fn file(&mut self, mut line: &'a str) -> Result<Option<FilePatch<'a>>, String> {
        let mut file = FilePatch::default();
        let names = chomp(line).strip_prefix("diff --git ").and_then(git_names);
        if let Some((old, new)) = names {
            (file.old_name, file.new_name) = (file_name(old), file_name(new));
            while self.git_line(&mut file) {}
            if self.rest.starts_with("--- ")
                || UNSUPPORTED.iter().any(|it| self.rest.starts_with(it))
            {
                line = self.next().unwrap_or_default();
            }
        }
        if UNSUPPORTED.iter().any(|start| line.starts_with(start)) {
            return Err(format!(
                "'{}' is not supported, only changes of text",
                chomp(line)
            ));
        }
        if let Some(old) = line.strip_prefix("*** ")
            && let Some((new, rest)) = self
                .rest
                .strip_prefix("--- ")
                .and_then(|it| it.split_once('\n'))
            && rest.starts_with(context::START)
        {
            self.next();
            (file.old_name, file.new_name) = (file_name(old), file_name(new));
            while self.rest.starts_with(context::START) {
                file.hunks
                    .push(context::hunk(self).ok_or("the hunk is malformed")?);
            }
            return Ok(Some(file));
        }
        let next = split(self.rest).next().map_or("", chomp);
        let is_range = next
            .strip_prefix("*** ")
            .is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        if line.starts_with("@@ -") || line.starts_with(context::START) && is_range {
            return Err("this hunk follows neither a file's name nor a whole hunk".into());
        }
        let (Some(old), true) = (line.strip_prefix("--- "), self.rest.starts_with("+++ ")) else {
            return Ok(names.map(|_| file));
        };
        let new = self.next().map_or("", |line| &line[4..]);
        (file.old_name, file.new_name) = (file_name(old), file_name(new));
        while self.rest.starts_with("@@ -") {
            file.hunks.push(self.hunk().ok_or("the hunk is malformed")?);
        }
        if file.hunks.is_empty() {
            return Err("no hunk follows the file's name".into());
        }
        // What may follow is the next file, or the signature of a mail.
        let is_other = ["--- ", "-- \n", "-- \r", "--\n"]
            .iter()
            .any(|start| self.rest.starts_with(start));
        if self.rest.starts_with(['+', '-']) && !is_other {
            return Err("the hunk has more lines than its @@ line says".into());
        }
        Ok(Some(file))
    }

    /// Takes in the next line, if it is one of those in which git describes a file.
    fn git_line(&mut self, file: &mut FilePatch) -> bool {
        let line = split(self.rest).next().map_or("", chomp);
        let mode = |digits: &str| u32::from_str_radix(digits.strip_prefix("100")?, 8).ok();
        match Vec::from_iter(line.split(' '))[..] {
            ["old", "mode", digits] => file.modes.0 = mode(digits),
            ["new", "mode", digits] => file.modes.1 = mode(digits),
            // The umask decides on the mode of an ordinary new file.
            ["new", "file", "mode", "100644"] => file.old_name = None,
            ["new", "file", "mode", "100755"] => {
                (file.old_name, file.modes.1) = (None, Some(0o755))
            }
            ["deleted", "file", "mode", _] => file.new_name = None,
            ["rename", "from" | "to", ..] => file.is_rename = true,
            ["index", ..] | ["similarity" | "dissimilarity", "index", _] => {}
            _ => return false,
        }
        self.next().is_some()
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
            let (side, text) = match line.as_bytes()[0] {
                b' ' => (Side::Both, &line[1..]),
                b'-' => (Side::Old, &line[1..]),
                b'+' => (Side::New, &line[1..]),
                // Editors strip the lone space of an empty line of context.
                b'\n' | b'\r' => (Side::Both, line),
                _ => return None,
            };
            old_left = old_left.checked_sub(usize::from(side != Side::New))?;
            new_left = new_left.checked_sub(usize::from(side != Side::Old))?;
            lines.push((side, self.ended(text)));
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
