//! The back end for dnf and rpm.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use super::backend::{Backend, Layout, Staged};
use super::database::Database;
use super::{
    Action, Archive, Change, Fetch, Installation, Manager, Offer, Presence, Repositories,
    Selection, Target, settings, version,
};
use crate::process::{Tool, Tools};

/// Both rpm and `dnf repoquery` take this format.
const ROW: &str = "%{name} %{arch} %{epoch}:%{version}-%{release}\n";
/// The holds of dnf 4's versionlock plugin, as `NAME-EPOCH:VERSION-RELEASE.*`.
const LOCK_LIST: &str = "/etc/dnf/plugins/versionlock.list";
/// dnf 5's, as `name = "NAME"`.
const LOCK_TABLE: &str = "/etc/dnf/versionlock.toml";

pub(super) struct Dnf;

impl Backend for Dnf {
    fn layout(&self) -> &'static Layout {
        &Layout {
            manager: Manager::Dnf,
            database: &[
                "/usr/lib/sysimage/rpm/rpmdb.sqlite",
                "/usr/lib/sysimage/rpm/rpmdb.sqlite-wal",
                "/var/lib/rpm/rpmdb.sqlite",
                "/var/lib/rpm/rpmdb.sqlite-wal",
                "/var/lib/rpm/Packages",
                LOCK_LIST,
                LOCK_TABLE,
            ],
            index: "/var/cache/dnf",
            caches: &["/var/cache/dnf", "/var/cache/libdnf5"],
            extension: "rpm",
            separator: '.',
            compare: version::rpm,
        }
    }

    fn read(&self, tools: &Tools) -> io::Result<Database> {
        let [list, table] =
            [LOCK_LIST, LOCK_TABLE].map(|path| fs::read_to_string(path).unwrap_or_default());
        let held: Vec<_> = (list.lines().filter_map(|line| line.rsplitn(3, '-').nth(2)))
            .chain(
                table
                    .lines()
                    .filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"')),
            )
            .collect();
        let text = tools
            .tool("rpm")
            .args(["--query", "--all", "--queryformat", ROW])
            .read()?;
        let entries = rows(&text).filter(|(name, ..)| *name != "gpg-pubkey").map(
            |(name, architecture, version)| Installation {
                name: name.to_owned(),
                version: version.to_owned(),
                architecture: architecture.to_owned(),
                presence: Presence::Installed,
                selection: if held.contains(&name) {
                    Selection::Hold
                } else {
                    Selection::Install
                },
                provides: String::new(),
                half_installed: false,
            },
        );
        let machine = rustix::system::uname()
            .machine()
            .to_string_lossy()
            .into_owned();
        Ok(Database::new(entries.collect(), machine, self.layout()))
    }

    fn providers(&self, tools: &Tools, database: &Database, name: &str) -> io::Result<Vec<String>> {
        let text = query(tools, "--whatprovides", name)?;
        Ok(rows(&text)
            .map(|(name, architecture, _)| database.qualify(name, architecture))
            .collect())
    }

    fn offers(
        &self,
        tools: &Tools,
        database: &Database,
        names: &[String],
        from: &Repositories,
    ) -> io::Result<Vec<Offer>> {
        let text = dnf(tools, from)
            .args(["-q", "-y", "repoquery", "--queryformat", ROW])
            .args(names)
            .read()?;
        let mut versions = BTreeMap::<_, Vec<String>>::new();
        for (name, architecture, version) in rows(&text).filter(|row| row.1 != "src") {
            versions
                .entry(database.qualify(name, architecture))
                .or_default()
                .push(version.to_owned());
        }
        let offer = |(name, mut versions): (String, Vec<String>)| {
            versions.sort_by(|a, b| version::rpm(b, a));
            versions.dedup();
            Offer {
                name,
                candidate: versions.first().cloned(),
                versions,
            }
        };
        let mut offers: Vec<_> = versions.into_iter().map(offer).collect();
        if offers.iter().any(|offer| offer.versions.len() > 1) {
            let preferred = preferred(tools, database, names, from)?;
            for offer in offers.iter_mut().filter(|offer| offer.versions.len() > 1) {
                let chosen = preferred.get(&offer.name).cloned();
                let chosen = chosen.or_else(|| database.version(&offer.name));
                offer.candidate = chosen.or(offer.candidate.take());
            }
        }
        Ok(offers)
    }

    fn inspect(&self, tools: &Tools, database: &Database, file: &Path) -> io::Result<Archive> {
        let show = tools.tool("rpm").args([
            "--query",
            "--nomanifest",
            "--nosignature",
            "--queryformat",
            ROW,
            "--package",
        ]);
        let text = show.args([file]).read()?;
        let (name, architecture, version) = rows(&text)
            .next()
            .ok_or_else(|| io::Error::other("the file is not an RPM package"))?;
        Ok(Archive {
            name: database.qualify(name, architecture),
            version: version.to_owned(),
        })
    }

    fn files(&self, tools: &Tools, name: &str) -> io::Result<String> {
        tools
            .tool("rpm")
            .args(["--query", "--list", "--", name])
            .read()
    }

    fn owner(&self, tools: &Tools, path: &str) -> io::Result<Option<String>> {
        Ok(rows(&query(tools, "--file", path)?)
            .next()
            .map(|(name, ..)| name.to_owned()))
    }

    fn verify(&self, tools: &Tools, name: &str) -> io::Result<String> {
        let output = tools
            .tool("rpm")
            .args(["--verify", "--nodeps", "--noscripts", "--", name])
            .run()?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn refresh(&self, tools: &Tools, from: &Repositories) -> io::Result<Vec<(String, Fetch)>> {
        dnf(tools, from)
            .args(["-q", "-y", "--refresh", "makecache"])
            .read()
            .map(|_| Vec::new())
    }

    fn simulate(
        &self,
        tools: &Tools,
        database: &Database,
        transaction: &Staged,
    ) -> io::Result<Vec<Change>> {
        // Declining is dnf's only dry run, and it then exits as if it had failed.
        let output = transact(tools, transaction, "--assumeno").run()?;
        let text = String::from_utf8_lossy(&output.stdout);
        match text.split_once("\nTransaction Summary") {
            Some((table, _)) => parse_table(table, database),
            None => output.into_text().map(|_| Vec::new()),
        }
    }

    fn commit(&self, tools: &Tools, transaction: &Staged) -> io::Result<()> {
        transact(tools, transaction, "--assumeyes")
            .outliving()
            .read()
            .map(drop)
    }

    fn select(&self, tools: &Tools, name: &str, selection: Selection) -> io::Result<()> {
        let verb = match selection {
            Selection::Hold => "add",
            Selection::Install => "delete",
            other => {
                return Err(io::Error::other(format!(
                    "rpm has no selection '{}'",
                    other.word()
                )));
            }
        };
        tools
            .tool("dnf")
            .args(["-q", "-y", "versionlock", verb, name])
            .read()
            .map(drop)
    }
}

/// The version that dnf would choose of each package that it would install or upgrade. Unlike
/// `repoquery`, `list` goes by the priorities of the repositories.
fn preferred(
    tools: &Tools,
    database: &Database,
    names: &[String],
    from: &Repositories,
) -> io::Result<BTreeMap<String, String>> {
    let list = dnf(tools, from).args(["-q", "-y", "list", "--available"]);
    let text = match list.args(names).read() {
        Err(reason) if reason.to_string().contains("No match") => String::new(),
        other => other?,
    };
    // After the heading, each package is three words. A long one has a line to itself.
    let rows = text
        .lines()
        .skip_while(|line| !line.starts_with("Available"))
        .skip(1);
    let words: Vec<_> = rows.flat_map(str::split_whitespace).collect();
    let entry = |row: &[&str]| {
        (
            database.normalize(row[0]).to_owned(),
            without_null_epoch(row[1]).to_owned(),
        )
    };
    Ok(words.chunks_exact(3).map(entry).collect())
}

/// Asks rpm which packages have something. It fails if none has.
fn query(tools: &Tools, selector: &str, subject: &str) -> io::Result<String> {
    let output = tools
        .tool("rpm")
        .args(["--query", "--queryformat", ROW, selector, "--", subject])
        .run()?;
    Ok(output.into_text().unwrap_or_default())
}

/// The name, architecture and version in each line of [`ROW`]'s format.
fn rows(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    text.lines()
        .filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [name, architecture, version] => {
                Some((name, architecture, without_null_epoch(version)))
            }
            _ => None,
        })
}

fn without_null_epoch(version: &str) -> &str {
    version
        .strip_prefix("0:")
        .or(version.strip_prefix("(none):"))
        .unwrap_or(version)
}

fn dnf<'a>(tools: &'a Tools, from: &Repositories) -> Tool<'a> {
    let disabled = from
        .disable
        .iter()
        .map(|name| format!("--disablerepo={name}"));
    let enabled = from
        .enable
        .iter()
        .map(|name| format!("--enablerepo={name}"));
    let general = from
        .settings
        .iter()
        .filter(|(name, _)| settings::is_general(name));
    let dnf = tools.tool("dnf").args(general.map(settings::spell));
    match &from.only {
        Some(only) => dnf.args([format!("--repo={only}")]),
        None => dnf.args(disabled.chain(enabled)),
    }
}

fn transact<'a>(tools: &'a Tools, transaction: &Staged, answer: &str) -> Tool<'a> {
    let Staged {
        action,
        options,
        repositories,
    } = transaction;
    let has = |name| {
        repositories
            .settings
            .iter()
            .any(|setting| setting.0 == name)
    };
    let upgrade = if has(settings::MINIMAL) {
        "upgrade-minimal"
    } else {
        "upgrade"
    };
    let own = repositories.settings.iter().filter(|(name, _)| {
        let erases = name == "allowerasing" && options.forbid_removals;
        !settings::is_general(name) && name != settings::MINIMAL && !erases
    });
    let install = match (options.reinstall, options.only_upgrade) {
        (true, _) => "reinstall",
        (_, true) => upgrade,
        _ => "install",
    };
    let (verb, operands): (_, Vec<_>) = match action {
        Action::Install(targets) => (install, targets.iter().map(spell).collect()),
        Action::InstallFiles(files) => (
            install,
            files
                .iter()
                .map(|file| file.display().to_string())
                .collect(),
        ),
        Action::Remove(targets) => ("remove", targets.iter().map(spell).collect()),
        Action::FullUpgrade | Action::Upgrade if options.allow_downgrades => {
            ("distro-sync", Vec::new())
        }
        Action::FullUpgrade | Action::Upgrade => (upgrade, Vec::new()),
        Action::Autoremove => ("autoremove", Vec::new()),
    };
    let sets_best = (repositories.settings.iter())
        .any(|(name, value)| name == "setopt" && value.starts_with("best="));
    let switches = [
        (verb == "install" && !has("nobest") && !sets_best, "--best"),
        (
            verb == "install" && !options.forbid_removals,
            "--allowerasing",
        ),
        (options.download_only, "--downloadonly"),
        (
            options.recommends == Some(true),
            "--setopt=install_weak_deps=True",
        ),
        (
            options.recommends == Some(false),
            "--setopt=install_weak_deps=False",
        ),
        (options.skip_verify, "--nogpgcheck"),
    ];
    (dnf(tools, repositories).args([answer, verb]))
        .args(
            switches
                .into_iter()
                .filter_map(|(on, switch)| on.then_some(switch)),
        )
        .args(own.map(settings::spell))
        .args(operands)
}

/// `NAME-VERSION.ARCH`.
fn spell(target: &Target) -> String {
    const ARCHITECTURES: &[&str] = &[
        "aarch64", "armv7hl", "i386", "i686", "noarch", "ppc64le", "riscv64", "s390x", "x86_64",
    ];
    match (&target.version, target.name.rsplit_once('.')) {
        (None, _) => target.name.clone(),
        (Some(version), Some((name, architecture))) if ARCHITECTURES.contains(&architecture) => {
            format!("{name}-{version}.{architecture}")
        }
        (Some(version), _) => format!("{}-{version}", target.name),
    }
}

/// Reads the table that dnf shows before it asks. A row that cannot be read is an error, since it
/// might be a removal.
fn parse_table(table: &str, database: &Database) -> io::Result<Vec<Change>> {
    let mut changes = Vec::<Change>::new();
    let mut heading = "";
    let mut words = Vec::new();
    for line in table.lines() {
        if !line.starts_with(' ') {
            heading = line.strip_suffix(':').unwrap_or_default();
            continue;
        }
        if heading.is_empty()
            || heading.starts_with("Skipping")
            || heading.contains("module")
            || heading.contains("roup")
        {
            continue;
        }
        // A long name has a line to itself.
        words.extend(line.split_whitespace());
        let (name, new) = match words[..] {
            [_] => continue,
            ["replacing", name, architecture, _, _, ..] => {
                (database.qualify(name, architecture), None)
            }
            ["replacing", name, ..] => (database.normalize(name).to_owned(), None),
            [name, architecture, version, ..] => {
                let stays = !heading.starts_with("Removing");
                (
                    database.qualify(name, architecture),
                    stays.then(|| without_null_epoch(version).to_owned()),
                )
            }
            _ => {
                return Err(io::Error::other(format!(
                    "cannot read this line of dnf's plan: {line:?}"
                )));
            }
        };
        // dnf 5 says that an upgrade replaces the package itself.
        if words[0] != "replacing" || changes.iter().all(|change| change.name != name) {
            changes.push(Change {
                old: database.version(&name),
                name,
                new,
            });
        }
        words.clear();
    }
    Ok(changes)
}
