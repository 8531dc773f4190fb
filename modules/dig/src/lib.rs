//! `dig`: addresses from DNS, by the program of that name.

use std::net::IpAddr;

use saltern_sdk::process::Command;
use saltern_sdk::{Args, Needs, Result, function, log, module, needs};

module! {
    /// Addresses from DNS. It needs the program `dig`.
    name = "dig",
    functions = [ipv4, ipv6],
}

/// After `-q`, a name cannot pass for an option.
const ASKS: Needs = needs![
    probe("dig", "+short", "-t", "[A|AAAA]", "-q", "{host}"),
    probe(
        "dig",
        "+short",
        "-t",
        "[A|AAAA]",
        "-q",
        "{host}",
        "@{nameserver}"
    ),
];

#[derive(Args)]
struct Question {
    /// The name.
    host: String,
    /// The server to ask, if not the system's.
    nameserver: Option<String>,
}

impl Question {
    fn ask(&self, record: &str) -> Result<Vec<String>> {
        let command = Command::new("dig").args(["+short", "-t", record, "-q", &self.host]);
        let output = (command.args(self.nameserver.iter().map(|it| format!("@{it}")))).output()?;
        if !output.success() {
            let code = output.code();
            log::warning(&format!(
                "dig failed with exit code {code}, so no address is known"
            ));
        }
        let answer = output.stdout_text();
        let addresses = answer.lines().filter(|line| line.parse::<IpAddr>().is_ok());
        Ok(addresses.map(str::to_owned).collect())
    }
}

/// A name's IPv4 addresses.
#[function(name = "A", needs(ASKS))]
fn ipv4(args: Question) -> Result<Vec<String>> {
    args.ask("A")
}

/// A name's IPv6 addresses.
#[function(name = "AAAA", needs(ASKS))]
fn ipv6(args: Question) -> Result<Vec<String>> {
    args.ask("AAAA")
}
