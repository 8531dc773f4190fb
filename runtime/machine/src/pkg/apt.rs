//! The back end for apt and dpkg.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::backend::{Backend, Layout, Staged};
use super::database::Database;
use super::{
    Action, Archive, Change, Fetch, Manager, Offer, Presence, Repositories, Selection, dpkg,
    version,
};
use crate::process::{self, Tool, Tools};

/// A mirror that trickles never trips the timeouts of apt's own.
const REFRESH_PATIENCE: Duration = Duration::from_secs(900);
const LOCK_PATIENCE: Duration = Duration::from_secs(600);
const LOCK_PAUSE: Duration = Duration::from_millis(250);

/// Without this, apt reads a name that it does not know as a regular expression.
const EXACT_NAMES: &str = "-oAPT::Cmd::Pattern-Only=true";

const UNATTENDED: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

pub(super) struct Apt;

impl Backend for Apt {
    fn layout(&self) -> &'static Layout {
        &Layout {
            manager: Manager::Apt,
            database: &[dpkg::STATUS, dpkg::UPDATES],
            index: "/var/lib/apt/lists",
            caches: &["/var/cache/apt/archives"],
            extension: "deb",
            separator: ':',
            compare: version::debian,
        }
    }

    fn read(&self, _: &Tools) -> io::Result<Database> {
        dpkg::read(self.layout())
    }

    fn providers(&self, _: &Tools, database: &Database, name: &str) -> io::Result<Vec<String>> {
        Ok((database.matching("*"))
            .filter(|entry| entry.presence == Presence::Installed)
            .filter(|entry| {
                entry
                    .provides
                    .split(',')
                    .any(|item| item.split_whitespace().next() == Some(name))
            })
            .map(|entry| entry.name.clone())
            .collect())
    }

    fn offers(
        &self,
        tools: &Tools,
        _: &Database,
        names: &[String],
        from: &Repositories,
    ) -> io::Result<Vec<Offer>> {
        let policy = tools
            .tool("apt-cache")
            .args(["-q", EXACT_NAMES])
            .args(release(from)?)
            .args(["policy", "--"]);
        Ok(parse_policy(&policy.args(names).read()?))
    }

    fn inspect(&self, tools: &Tools, database: &Database, file: &Path) -> io::Result<Archive> {
        let show = tools.tool("dpkg-deb").args([
            "--show",
            "--showformat=${Package} ${Architecture} ${Version}",
        ]);
        match show.args([file]).read()?.split(' ').collect::<Vec<_>>()[..] {
            [name, architecture, version] => Ok(Archive {
                name: database.qualify(name, architecture),
                version: version.to_owned(),
            }),
            _ => Err(io::Error::other(
                "the package file has no name or no version",
            )),
        }
    }

    fn files(&self, tools: &Tools, name: &str) -> io::Result<String> {
        tools
            .tool("dpkg-query")
            .args(["--listfiles", "--", name])
            .read()
    }

    fn owner(&self, tools: &Tools, path: &str) -> io::Result<Option<String>> {
        let output = tools
            .tool("dpkg-query")
            .args(["--search", "--", path])
            .run()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let line = text
            .lines()
            .find(|line| !line.starts_with("diversion ") && !line.starts_with("local diversion "));
        Ok(line
            .and_then(|line| line.split([':', ',']).next())
            .map(str::to_owned))
    }

    fn verify(&self, tools: &Tools, name: &str) -> io::Result<String> {
        tools
            .tool("dpkg")
            .args(["--verify", "--verify-format=rpm", "--", name])
            .read()
    }

    fn refresh(&self, tools: &Tools, _: &Repositories) -> io::Result<Vec<(String, Fetch)>> {
        let log = when_unlocked(
            &tools
                .tool("apt-get")
                .args(["-q", "update"])
                .timeout(REFRESH_PATIENCE),
        )?;
        Ok(log.lines().filter_map(parse_fetch).collect())
    }

    fn simulate(
        &self,
        tools: &Tools,
        database: &Database,
        transaction: &Staged,
    ) -> io::Result<Vec<Change>> {
        // A pin may ask for a downgrade, which apt would otherwise refuse even to show.
        let log = apt_get(tools, transaction, &["--simulate", "--allow-downgrades"])?.read()?;
        Ok(log
            .lines()
            .filter_map(|line| parse_step(line, database))
            .collect())
    }

    fn commit(&self, tools: &Tools, transaction: &Staged) -> io::Result<()> {
        when_unlocked(&apt_get(tools, transaction, &[])?.outliving()).map(drop)
    }

    fn select(&self, tools: &Tools, name: &str, selection: Selection) -> io::Result<()> {
        let line = format!("{name} {}\n", selection.word());
        when_unlocked(
            &tools
                .tool("dpkg")
                .args(["--set-selections"])
                .stdin(line)
                .outliving(),
        )
        .map(drop)
    }
}

/// Runs a tool, again and again while another process holds a lock that it needs. apt's own
/// `DPkg::Lock::Timeout` covers neither the index's lock nor dpkg run by itself.
fn when_unlocked(tool: &Tool) -> io::Result<String> {
    let is_locked = |reason: &str| {
        let waiting = |line: &str| {
            line.starts_with("E: Could not get lock") && !line.contains("Permission denied")
                || line.starts_with("dpkg: error: ") && line.contains("locked by")
        };
        reason.lines().any(waiting) && !reason.contains("Sub-process")
    };
    let start = Instant::now();
    loop {
        match tool.read() {
            Err(error)
                if is_locked(&error.to_string())
                    && start.elapsed() < LOCK_PATIENCE
                    && !process::interrupted() =>
            {
                if start.elapsed() < LOCK_PAUSE {
                    tracing::info!("waiting for another package manager to finish");
                }
                std::thread::sleep(LOCK_PAUSE);
            }
            result => return result,
        }
    }
}

fn release(from: &Repositories) -> io::Result<Option<String>> {
    if !from.enable.is_empty() || !from.disable.is_empty() {
        return Err(io::Error::other(
            "apt cannot enable or disable a repository for one run: use `fromrepo`",
        ));
    }
    Ok(from
        .only
        .as_ref()
        .map(|release| format!("-oAPT::Default-Release={release}")))
}

fn apt_get<'a>(tools: &'a Tools, transaction: &Staged, mode: &[&str]) -> io::Result<Tool<'a>> {
    let Staged {
        action,
        options,
        repositories,
    } = transaction;
    let (verb, operands): (_, Vec<_>) = match action {
        Action::Install(targets) => {
            let spell = |target: &super::Target| match &target.version {
                Some(version) => format!("{}={version}", target.name),
                None => target.name.clone(),
            };
            ("install", targets.iter().map(spell).collect())
        }
        Action::InstallFiles(files) => (
            "install",
            files
                .iter()
                .map(|file| file.display().to_string())
                .collect(),
        ),
        Action::Remove(targets) => (
            "remove",
            targets.iter().map(|target| target.name.clone()).collect(),
        ),
        Action::Upgrade => ("upgrade", Vec::new()),
        Action::FullUpgrade => ("dist-upgrade", Vec::new()),
        Action::Autoremove => ("autoremove", Vec::new()),
    };
    let pinned = match action {
        Action::Install(targets) => targets.iter().any(|target| target.version.is_some()),
        other => matches!(other, Action::InstallFiles(_)),
    };
    let switches = [
        (options.purge, "--purge"),
        (options.reinstall, "--reinstall"),
        (options.download_only, "--download-only"),
        (options.only_upgrade, "--only-upgrade"),
        (options.recommends == Some(true), "--install-recommends"),
        (options.recommends == Some(false), "--no-install-recommends"),
        (
            options.new_configuration,
            "-oDPkg::Options::=--force-confnew",
        ),
        (
            !options.new_configuration,
            "-oDPkg::Options::=--force-confold",
        ),
        (
            !options.new_configuration,
            "-oDPkg::Options::=--force-confdef",
        ),
        (options.allow_downgrades || pinned, "--allow-downgrades"),
        (options.skip_verify, "--allow-unauthenticated"),
        (options.forbid_removals, "--no-remove"),
    ];
    // Without a terminal of its own, dpkg's reasons reach the standard error.
    Ok((tools.tool("apt-get").envs(UNATTENDED).args([
        "-q",
        "-y",
        EXACT_NAMES,
        "-oDpkg::Use-Pty=0",
    ]))
    .args(
        switches
            .into_iter()
            .filter_map(|(on, switch)| on.then_some(switch))
            .chain(mode.iter().copied()),
    )
    .args(release(repositories)?)
    .args([verb, "--"])
    .args(operands))
}

/// Reads `apt-cache policy`.
fn parse_policy(text: &str) -> Vec<Offer> {
    let mut offers = Vec::<Offer>::new();
    for line in text.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|name| !name.contains(' ')) {
            offers.push(Offer {
                name: name.to_owned(),
                ..Offer::default()
            });
        } else if let Some(offer) = offers.last_mut() {
            if let Some(candidate) = line.strip_prefix("  Candidate: ") {
                offer.candidate = (candidate != "(none)").then(|| candidate.to_owned());
            } else if let Some(row) = line.strip_prefix(" *** ").or(line.strip_prefix("     "))
                && let Some(version) = row.split(' ').next().filter(|version| !version.is_empty())
            {
                offer.versions.push(version.to_owned());
            }
        }
    }
    offers.retain(|offer| !offer.versions.is_empty());
    offers
}

/// Reads a line of `apt-get update`, such as `Get:1 URL bookworm InRelease [151 kB]`.
fn parse_fetch(line: &str) -> Option<(String, Fetch)> {
    let (tag, index) = line.split_once(' ')?;
    let fetch = match tag.split_once(':')?.0 {
        "Hit" => Fetch::Unchanged,
        "Get" => Fetch::Fetched,
        "Ign" => Fetch::Ignored,
        "Err" => Fetch::Failed,
        _ => return None,
    };
    let index = index
        .rsplit_once(" [")
        .filter(|(_, size)| size.ends_with("B]"))
        .map_or(index, |(index, _)| index);
    Some((index.to_owned(), fetch))
}

/// Reads a line of a simulation: `Inst NAME [OLD] (NEW ORIGIN [ARCH])`, `Remv NAME [OLD]` or `Purg NAME`.
fn parse_step(line: &str, database: &Database) -> Option<Change> {
    let mut words = line.split(' ');
    let (verb, name) = (words.next()?, database.normalize(words.next()?));
    let new = match verb {
        "Inst" => Some(words.find_map(|word| word.strip_prefix('('))?.to_owned()),
        "Remv" | "Purg" => None,
        _ => return None,
    };
    Some(Change {
        name: name.to_owned(),
        old: database.version(name),
        new,
    })
}
