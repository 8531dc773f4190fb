//! The `options` that states written for the `tar` and `unzip` programs pass.

use saltern_sdk::regex::glob_matches;
use saltern_sdk::{Arg, Result, bail, path, process};

use crate::transform::Transform;

/// The options that say what is unpacked, and how.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// What renames each member, before any part is dropped.
    pub transforms: Vec<Transform>,
    /// How many leading parts are dropped from each name.
    pub strip: usize,
    /// Whether all folders are dropped from it.
    pub flatten: bool,
    /// Globs for members that are left out, each of which matches a whole name.
    pub excluded: Vec<String>,
    /// The only members to unpack, if any are named.
    pub selected: Vec<String>,
    /// Whether those are globs.
    wildcards: bool,
    /// Whether the archive's owners are passed over.
    pub no_same_owner: bool,
    /// Whether they go by number, and not by name.
    pub numeric_owner: bool,
    /// Whether the archive's times are passed over.
    pub touch: bool,
    pub keep: Keep,
}

/// Which of the files that are already there stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    #[default]
    None,
    /// Those that are no older than their member.
    Newer,
    All,
}

/// Letters and words of tar's that ask for what is done anyway: the compression is told by the bytes.
const IDLE_LETTERS: &str = "xfvzjJap";
const IDLE_WORDS: [&str; 20] = [
    "--auto-compress",
    "--bzip2",
    "--delay-directory-restore",
    "--extract",
    "--gunzip",
    "--gzip",
    "--lzma",
    "--no-acls",
    "--no-overwrite-dir",
    "--no-selinux",
    "--no-xattrs",
    "--overwrite",
    "--preserve-permissions",
    "--same-owner",
    "--same-permissions",
    "--sparse",
    "--unlink-first",
    "--verbose",
    "--xz",
    "--zstd",
];
const DECOMPRESSORS: [&str; 12] = [
    "bzip2", "gzip", "lbzip2", "lzma", "pbzip2", "pigz", "pixz", "pzstd", "unzstd", "xz", "zstd",
    "zstdmt",
];

impl Options {
    pub fn parse(text: &str, is_zip: bool) -> Result<Self> {
        let words = process::split(text)?;
        if is_zip {
            Self::of_unzip(words)
        } else {
            Self::of_tar(words)
        }
    }

    fn of_tar(words: Vec<String>) -> Result<Self> {
        let (mut options, mut words) = (Self::default(), words.iter().enumerate());
        while let Some((index, word)) = words.next() {
            let (name, attached) = word
                .split_once('=')
                .map_or((&**word, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                let value = attached.or_else(|| Some(words.next()?.1));
                value.ok_or(format!("{name} needs a value"))
            };
            let letters = word
                .strip_prefix('-')
                .or(Some(&**word).filter(|_| index == 0));
            let is_idle = |letter| "om".contains(letter) || IDLE_LETTERS.contains(letter);
            match (name, letters) {
                _ if name.starts_with("--str") && "--strip-components".starts_with(name) => {
                    options.strip = usize::from_value(value()?.into())?
                }
                // A glob may match from the start of any part, and takes all below what it matches.
                // Only a name's start can be `./`.
                ("--exclude", _) => {
                    let given = value()?;
                    let glob = given.trim_start_matches("./");
                    options.excluded.extend([glob.into(), format!("{glob}/*")]);
                    if glob == given {
                        options
                            .excluded
                            .extend([format!("*/{glob}"), format!("*/{glob}/*")]);
                    }
                }
                ("--transform" | "--xform", _) => {
                    options.transforms.extend(Transform::parse(value()?)?)
                }
                // To tar, an owner and a group count only when it packs.
                ("--warning" | "--owner" | "--group", _) => _ = value()?,
                ("--numeric-owner", _) => options.numeric_owner = true,
                ("--touch", _) => options.touch = true,
                ("--skip-old-files", _) => options.keep = Keep::All,
                ("--keep-newer-files", _) => options.keep = Keep::Newer,
                ("--no-same-owner", _) => options.no_same_owner = true,
                ("--wildcards", _) => options.wildcards = true,
                ("-I" | "--use-compress-program", _) => {
                    let program = value()?.split(' ').next().map_or("", path::basename);
                    if !DECOMPRESSORS.contains(&program) {
                        bail!("'{program}' is not supported: no program runs");
                    }
                }
                _ if IDLE_WORDS.contains(&&**word) => {}
                (_, Some(letters)) if letters.chars().all(is_idle) => {
                    options.no_same_owner |= letters.contains('o');
                    options.touch |= letters.contains('m');
                }
                _ if !word.starts_with('-') => options.selected.push(path::normalize(word)),
                _ => bail!(
                    "'{word}' is not supported. There are --strip-components, --transform, --exclude, --wildcards, --no-same-owner, --numeric-owner, --touch, --skip-old-files, --keep-newer-files and names of members."
                ),
            }
        }
        Ok(options)
    }

    fn of_unzip(words: Vec<String>) -> Result<Self> {
        let mut options = Self {
            wildcards: true,
            ..Self::default()
        };
        let mut is_excluding = false;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.strip_prefix('-') {
                Some("x") => is_excluding = true,
                Some(letters) if letters.chars().all(|letter| "jnoq".contains(letter)) => {
                    options.flatten |= letters.contains('j');
                    if letters.contains('n') {
                        options.keep = Keep::All;
                    }
                }
                // These are tar's, and mean the same here.
                Some(long) if long.starts_with('-') => {
                    let rest = Self::of_tar([word].into_iter().chain(words).collect())?;
                    return Ok(Self {
                        excluded: [options.excluded, rest.excluded].concat(),
                        selected: [options.selected, rest.selected].concat(),
                        keep: options.keep.max(rest.keep),
                        flatten: options.flatten,
                        wildcards: true,
                        ..rest
                    });
                }
                Some(_) => bail!(
                    "'{word}' is not supported. There are -j, -n, -o, -q, -x and names of members."
                ),
                None if is_excluding => options.excluded.push(word),
                None => options.selected.push(path::normalize(&word)),
            }
        }
        Ok(options)
    }

    /// Whether `wanted`, one of [`Self::selected`], is the normalized `name` or a folder above it.
    pub fn selects(&self, wanted: &str, name: &str) -> bool {
        let is_it = |name: &str| name == wanted || self.wildcards && glob_matches(wanted, name);
        wanted == "." || is_it(name) || path::ancestors(name).any(is_it)
    }

    /// Whether the member with this normalized `name` is unpacked.
    pub fn takes(&self, name: &str) -> bool {
        let is_selected = self
            .selected
            .iter()
            .any(|wanted| self.selects(wanted, name));
        let is_excluded = self.excluded.iter().any(|glob| glob_matches(glob, name));
        (is_selected || self.selected.is_empty()) && !is_excluded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_letter_means_what_its_program_takes_it_for() {
        let tar = Options::of_tar(words("xjo --strip 2 -I zstd bin/app")).unwrap();
        assert_eq!(
            (tar.strip, tar.flatten, tar.no_same_owner),
            (2, false, true)
        );
        assert_eq!(tar.selected, ["bin/app"]);
        let unzip = Options::of_unzip(words("-jo bin/* -x *.md")).unwrap();
        assert!(unzip.flatten && !unzip.no_same_owner);
        assert_eq!([unzip.selected, unzip.excluded], [["bin/*"], ["*.md"]]);
    }

    #[test]
    fn an_unknown_option_is_refused() {
        for text in ["--to-command=sh", "-P", "--strip", "--strip=x", "-I sh"] {
            assert!(Options::of_tar(words(text)).is_err(), "{text}");
        }
    }
}
