//! Names from a hosts file.

use std::collections::BTreeMap;

use saltern_sdk::{Result, file, function};

/// The names of each address in a hosts file.
#[function(
    name = "dnsutil.parse_hosts",
    needs(read("{hostsfile}", when = "!hosts"))
)]
fn parse_hosts(
    /// The file.
    #[arg(default = "/etc/hosts")]
    hostsfile: String,
    /// Its text, in place of the file.
    hosts: Option<String>,
) -> Result<BTreeMap<String, Vec<String>>> {
    let text = match hosts.filter(|text| !text.is_empty()) {
        Some(text) => text,
        None => file::read_text(&hostsfile)?.ok_or("Error: hosts data was not found")?,
    };
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in text.lines().filter_map(|line| line.split('#').next()) {
        let mut words = line.split_whitespace().map(str::to_owned);
        if let Some(address) = words.next() {
            names.entry(address).or_default().extend(words);
        }
    }
    Ok(names)
}
