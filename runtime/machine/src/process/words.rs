//! Splitting a line into words without a shell.

use std::io;

/// Splits as Python's `shlex.split` does. The `shlex` crate differs: it drops all after a `#`, and
/// reads more escapes in double quotes.
pub fn split(line: &str) -> io::Result<Vec<String>> {
    let unfinished = |what| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("No {what} in {line:?}"),
        )
    };
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = characters
                    .next()
                    .ok_or_else(|| unfinished("escaped character"))?;
                let kept = quote.is_some() && !matches!(escaped, '"' | '\\');
                word.get_or_insert_default()
                    .extend(kept.then_some('\\').into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    match quote {
        Some(_) => Err(unfinished("closing quotation")),
        None => Ok(words.into_iter().chain(word).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_in_python() {
        let words = split(r#" a\ b '' "c\"\$d"'\e' #f | g"#).unwrap();
        assert_eq!(words, ["a b", "", r#"c"\$d\e"#, "#f", "|", "g"]);
        assert!(split("a 'b").is_err() && split("a\\").is_err());
    }
}
