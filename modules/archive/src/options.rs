//! The `options` that states written for the `tar` and `unzip` programs pass.

use saltern_sdk::{Arg, Result, Value, bail};

/// The options that say what is unpacked, and how.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// How many leading parts are dropped from each name.
    pub strip: usize,
    /// Globs for members that are left out.
    pub excluded: Vec<String>,
    /// The only members to unpack, if any are named.
    pub selected: Vec<String>,
    /// Whether the archive's owners are passed over.
    pub no_same_owner: bool,
}

/// Letters and words that ask for what is done anyway: the compression is told by the bytes.
const IDLE_LETTERS: &str = "xfvqzjJap";
const IDLE_WORDS: [&str; 10] = [
    "--extract",
    "--verbose",
    "--gzip",
    "--gunzip",
    "--bzip2",
    "--xz",
    "--auto-compress",
    "--overwrite",
    "--preserve-permissions",
    "--same-permissions",
];

impl Arg for Options {
    const TYPE: &'static str = "string";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let text = Option::<String>::from_value(value)?.unwrap_or_default();
        let unquoted = |word: &'_ str| word.trim_matches(['"', '\'']).to_owned();
        let (mut options, mut words) = (Self::default(), text.split_whitespace().enumerate());
        while let Some((index, word)) = words.next() {
            let (name, attached) = word
                .split_once('=')
                .map_or((word, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                attached
                    .or_else(|| Some(words.next()?.1))
                    .map(unquoted)
                    .ok_or(format!("{name} needs a value"))
            };
            let letters = word.strip_prefix('-').or(Some(word).filter(|_| index == 0));
            match (name, letters) {
                ("--strip-components" | "--strip", _) => {
                    options.strip = usize::from_value(value()?.into())?
                }
                ("--exclude", _) => options.excluded.push(value()?),
                ("--no-same-owner", _) => options.no_same_owner = true,
                _ if IDLE_WORDS.contains(&word) => {}
                (_, Some(letters))
                    if letters
                        .chars()
                        .all(|c| c == 'o' || IDLE_LETTERS.contains(c)) =>
                {
                    options.no_same_owner |= letters.contains('o');
                }
                (_, None) => options.selected.push(unquoted(word)),
                _ => bail!(
                    "'{word}' is not supported. There are --strip-components, --exclude, --no-same-owner and names of members."
                ),
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tars_spellings_are_read() {
        let options =
            Options::from_value("xzo --strip 2 --exclude='*.md' -J bin/app".into()).unwrap();
        let (excluded, selected) = (vec!["*.md".into()], vec!["bin/app".into()]);
        assert_eq!(
            options,
            Options {
                strip: 2,
                excluded,
                selected,
                no_same_owner: true
            }
        );
    }

    #[test]
    fn an_unknown_option_is_refused() {
        for text in ["--to-command=sh", "-P", "--strip", "--strip=x"] {
            assert!(Options::from_value(text.into()).is_err(), "{text}");
        }
    }
}
