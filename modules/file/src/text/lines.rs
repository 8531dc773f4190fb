//! Splitting text into lines, and adding whole lines at either end.

/// The lines of `text`, each with its line end.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

/// `line` without its line end.
pub fn chomp(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// The line end of `line`, if it has one.
pub fn ending(line: &str) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|end| line.ends_with(end))
}

/// The line end that new lines of `text` take: that of its first line.
pub fn newline(text: &str) -> &'static str {
    split(text).next().and_then(ending).unwrap_or("\n")
}

/// `text` with `lines` after it. An unfinished last line is finished first.
pub fn append(text: &str, lines: &[impl AsRef<str>]) -> String {
    let end = newline(text);
    let is_unfinished = !lines.is_empty() && !text.is_empty() && !text.ends_with('\n');
    [
        text,
        if is_unfinished { end } else { "" },
        &ended(lines, end),
    ]
    .concat()
}

/// `text` with `lines` before it.
pub fn prepend(text: &str, lines: &[impl AsRef<str>]) -> String {
    [&ended(lines, newline(text)), text].concat()
}

fn ended(lines: &[impl AsRef<str>], end: &str) -> String {
    lines.iter().flat_map(|line| [line.as_ref(), end]).collect()
}

/// An empty string for an edit of `text`. One that outgrew its room would take twice as much.
pub fn room_for(text: &str) -> String {
    String::with_capacity(text.len() + text.len() / 8)
}

/// Whether some whole lines of `text` hold the words of `chunk`, however they are spaced.
pub fn has_words(text: &str, chunk: &str) -> bool {
    let words: Vec<&str> = chunk.split_whitespace().collect();
    let matches_at = |start: usize| {
        let rest = words.iter().try_fold(&text[start..], |rest, word| {
            rest.trim_start().strip_prefix(word)
        });
        rest.is_some_and(starts_blank)
    };
    // A match from a blank line is also one from the next line with text, so skipping blank
    // lines keeps the search linear.
    line_starts(text)
        .filter(|&start| words.is_empty() || !starts_blank(&text[start..]))
        .any(matches_at)
}

/// Whether `chunk` stands in `text` exactly, as whole lines.
pub fn has_lines(text: &str, chunk: &str) -> bool {
    let chunk = chomp(chunk);
    line_starts(text).any(|start| {
        text[start..]
            .strip_prefix(chunk)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']))
    })
}

/// `text` with `change` applied to each line for which it returns something.
pub fn map<E>(
    text: &str,
    mut change: impl FnMut(&str) -> Result<Option<String>, E>,
) -> Result<String, E> {
    let mut out = room_for(text);
    for line in split(text) {
        out.push_str(change(line)?.as_deref().unwrap_or(line));
    }
    Ok(out)
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1))
}

fn starts_blank(text: &str) -> bool {
    text.chars()
        .take_while(|&c| c != '\n')
        .all(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_lines_take_the_files_line_end() {
        assert_eq!(append("a\r\nb", &["c"]), "a\r\nb\r\nc\r\n");
        assert_eq!(append("", &["c"]), "c\n");
        assert_eq!(append("a", &[""; 0]), "a");
        assert_eq!(prepend("a\r\n", &["b", "c"]), "b\r\nc\r\na\r\n");
    }

    #[test]
    fn words_match_whole_lines_only() {
        assert!(has_words("x\n\n  a   b \ny\n", "a b"));
        assert!(has_words("a\n\nb", "a\nb\n"));
        assert!(!has_words("# a b\n", "a b"));
        assert!(!has_words("a b c\n", "a b"));
    }

    #[test]
    fn exact_lines_keep_their_spacing() {
        assert!(has_lines("x\na (b\n", "a (b\n"));
        assert!(!has_lines("x\na  b\n", "a b"));
        assert!(!has_lines("a bc\n", "a b"));
    }
}
