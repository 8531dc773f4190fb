//! Paragraphs, filled as Python fills them.

/// Fills lines of at most `width` characters, breaking at blanks and after a word's hyphens.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let blanked = text.trim().chars();
    let text: Vec<char> = blanked
        .map(|c| if c.is_ascii_whitespace() { ' ' } else { c })
        .collect();
    let letters = |from: usize, to: usize| {
        let is_letter = |c: &char| c.is_alphabetic() || *c == '_';
        text.get(from..to)
            .is_some_and(|run| run.iter().all(is_letter))
    };
    let breaks_at = |at: usize| {
        at == text.len()
            || text[at] == ' '
            || text[at - 1] == ' '
            || at > 2 && text[at - 1] == '-' && letters(at - 3, at - 1) && letters(at, at + 2)
    };
    let mut lines = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let limit = text.len().min(start + width);
        let last_break = (start + 1..=limit).rev().find(|&at| breaks_at(at));
        // A word that would not fit on a line of its own either is cut, and fills this one.
        let next_fits =
            |at: usize| at == text.len() || (at + 1..=text.len().min(at + width)).any(breaks_at);
        let end = last_break.filter(|&at| next_fits(at)).unwrap_or(limit);
        lines.push(String::from_iter(&text[start..end]).trim_end().to_owned());
        start = end + text[end..].iter().take_while(|&&c| c == ' ').count();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paragraphs_fill_as_in_python() {
        assert_eq!(wrap("one two\nthree", 7), ["one two", "three"]);
        assert_eq!(
            wrap("a world-readable file", 10),
            ["a world-", "readable", "file"]
        );
        assert_eq!(
            wrap("to /a/long/path/name", 8),
            ["to /a/lo", "ng/path/", "name"]
        );
    }
}
