//! What `df` says.

use saltern_sdk::{Args, Map, Needs, Result, Value, bail, function, json, needs};

use crate::{record, tool};

pub const DF: Needs = needs![probe("df", "-P", "[-i]", "[-*]")];

#[derive(Args, Default)]
pub struct Flags {
    /// Letters of `df`'s options, such as `l` for local file systems only.
    args: Option<String>,
}

impl Flags {
    /// Each mount point, with the columns before it under these names.
    fn df(&self, option: Option<&str>, names: &str) -> Result<Map> {
        let letters = self.args.as_deref().filter(|letters| !letters.is_empty());
        if letters.is_some_and(|letters| !letters.chars().all(|it| "aBhHiklPtTxv".contains(it))) {
            bail!("Invalid flag passed to df: use any of a, h, H, i, k, l, P, T and v");
        }
        let df = tool("df").arg("-P").args(option);
        let output = df.args(letters.map(|it| format!("-{it}"))).output()?;
        // It fails if one mount is out of reach, and lists the others.
        if output.stdout.is_empty() && !output.success() {
            bail!("df failed: {}", output.stderr_text());
        }
        let text = output.stdout_text();
        let mounts = text.lines().skip(1).filter_map(columns);
        Ok(mounts
            .map(|(mount, columns)| (mount.to_owned(), record(names, columns)))
            .collect())
    }
}

/// A line's mount point, and its device, size, used and free room, and share. Names may hold blanks.
fn columns(line: &str) -> Option<(&str, [String; 5])> {
    let is_amount = |word: &&str| *word == "-" || word.starts_with(|c: char| c.is_ascii_digit());
    line.match_indices(" /").find_map(|(at, _)| {
        let words = Vec::from_iter(line[..at].split_whitespace());
        let (device, amounts) = words.split_last_chunk::<4>()?;
        let [size, used, free, share] = amounts.map(str::to_owned);
        let fits = amounts.iter().all(is_amount) && share.ends_with(['%', '-']);
        fits.then(|| (&line[at + 1..], [device.join(" "), size, used, free, share]))
    })
}

/// The size and use of each file system, by its mount point.
#[function(name = "disk.usage", needs(DF))]
pub fn usage(args: Flags) -> Result<Map> {
    args.df(None, "filesystem 1K-blocks used available capacity")
}

/// The inodes of each file system, by its mount point.
#[function(name = "disk.inodeusage", needs(DF))]
fn inodeusage(args: Flags) -> Result<Map> {
    args.df(Some("-i"), "filesystem inodes used free use")
}

/// How full each file system is, or one of them.
#[function(name = "disk.percent", needs(DF))]
fn percent(
    /// Its mount point.
    #[arg(name = "args")]
    mount: Option<String>,
) -> Result<Value> {
    let all = usage(Flags::default())?.into_iter();
    let mut shares = all.map(|(mount, mut usage)| (mount, usage["capacity"].take()));
    Ok(match mount.filter(|mount| !mount.is_empty()) {
        Some(wanted) => (shares.find(|(mount, _)| *mount == wanted)).map_or(json!({}), |it| it.1),
        None => shares.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_and_a_mount_point_may_hold_blanks() {
        let (mount, columns) = columns("//nas/a /b 2  100 40 60  40% /mnt/my 1 /disk").unwrap();
        assert_eq!(mount, "/mnt/my 1 /disk");
        assert_eq!(columns, ["//nas/a /b 2", "100", "40", "60", "40%"]);
    }
}
