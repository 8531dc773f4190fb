//! Adding lines to a file in place, having read only its two ends.

use saltern_sdk::file::{self, Encoding, Unencodable};
use saltern_sdk::{Content, Result, ResultExt};

/// How far into a file its first line end is looked for.
const HEAD: u64 = 64 << 10;

/// What new lines must know of the file that they follow.
pub struct Ending {
    encoding: Encoding,
    /// The end of its first line.
    newline: &'static str,
    /// Whether its last line has no end.
    is_unfinished: bool,
}

impl Ending {
    /// That of the file whose bytes are `stored`.
    pub fn of(stored: &Content) -> Result<Self> {
        let head = stored.read(0, HEAD)?;
        let marked = Encoding::of(&head, None);
        let (mark, encoding) = (marked.encode("", Unencodable::Strict)?, marked.unmarked());
        let [lf, crlf] = ["\n", "\r\n"].map(|end| encoding.encode(end, Unencodable::Strict));
        let (lf, crlf) = (lf?, crlf?);

        let first_end = head.chunks(lf.len()).position(|unit| unit == lf);
        let is_crlf = first_end.is_some_and(|at| head[..(at + 1) * lf.len()].ends_with(&crlf));
        let unit = lf.len() as u64;
        let last = stored.read(stored.size().saturating_sub(unit), unit)?;
        Ok(Self {
            encoding,
            newline: if is_crlf { "\r\n" } else { "\n" },
            is_unfinished: head != mark && last != lf,
        })
    }

    /// Adds `lines` to the file, or in a `dry_run` only judges that. An unfinished line is finished first.
    pub fn append(&self, path: &str, lines: &[impl AsRef<str>], dry_run: bool) -> Result<()> {
        let all = lines.iter().flat_map(|line| line.as_ref().split('\n'));
        let mut text = String::from(if self.is_unfinished { self.newline } else { "" });
        for line in all {
            let has_cr = line.ends_with('\r');
            text.extend([line, if has_cr { "\n" } else { self.newline }]);
        }
        let bytes = self.encoding.encode(&text, Unencodable::Strict);
        let append = if dry_run {
            file::plan_append
        } else {
            file::append
        };
        append(path, &bytes.context(format_args!("Cannot edit {path}"))?).map(drop)
    }
}
