//! `saltern library`: Python packages, such as Salt's own and its extensions.

mod describe;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use saltern_authoring::oci::Reference;
use saltern_library::Library;
use saltern_minion::install::{Candidate, Store};
use saltern_minion::{Minion, ModuleFile};

use crate::common::Common;
use crate::installing::{self, Consent, say};
use crate::report::Report;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Install or upgrade a library. It has no authority until the policy gives it some
    Install {
        /// What the policy is to call it
        name: String,
        /// Wheels, and site-packages folders
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the installed libraries
    List(Report),
    /// Say what a library holds and offers
    Inspect {
        /// The name of an installed one, or else wheels and site-packages folders
        #[arg(required = true, value_name = "NAME|PATH")]
        what: Vec<PathBuf>,
    },
    /// Remove an installed library
    Remove {
        /// The library's name
        name: String,
    },
}

pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    match args.command {
        Command::Install {
            name,
            paths,
            consent,
        } => install(&common.minion()?, &name, &paths, &consent),
        Command::List(report) => list(&common.minion()?, &report),
        Command::Inspect { what } => inspect(&common.minion()?, &what),
        Command::Remove { name } => installing::remove::<Library>(&name, common),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn install(minion: &Minion, name: &str, paths: &[PathBuf], consent: &Consent) -> Result<()> {
    let store = Store::<Library>::of(minion);
    store.check_name(name)?;
    let candidate = gather(&store, name, paths)?;
    let mut installation = store.prepare(candidate, consent.unsigned())?;
    say(&describe::prompt(&installation, minion.config().conf_dir()))?;
    announce_trial();
    installation.try_out()?;
    warn(installation.warnings());
    consent.ask()?;
    installation.commit()?;
    say(&format!("\nInstalled library {name}"))
}

fn list(minion: &Minion, report: &Report) -> Result<()> {
    let (mut data, mut text) = (Vec::new(), String::new());
    for installed in Store::<Library>::of(minion).list() {
        let library = installed.admitted.as_ref().ok().map(|it| &it.0);
        let is_trusted = library.is_some_and(|it| {
            let identity = minion
                .policy()
                .library(it.name(), it.digest(), it.signing_key());
            identity.origin.is_under_trust()
        });
        let is_shared = library.is_some_and(|it| it.is_shared(is_trusted));
        let (facts, mut marks) = (installed.facts(), Vec::new());
        for (mark, holds) in [("trusted", is_trusted), ("shared", is_shared)] {
            facts.insert(mark, holds);
            marks.extend(holds.then_some(mark));
        }
        data.push(facts);
        text += &match &installed.admitted {
            Ok((it, signer)) => installing::row(it.name(), it.digest(), signer.as_deref(), &marks),
            Err(reason) => installing::refused_row(&installed.name, reason),
        };
    }
    report.list(&data, &text)
}

fn inspect(minion: &Minion, what: &[PathBuf]) -> Result<()> {
    let store = Store::<Library>::of(minion);
    if let [word] = what
        && let Some(name) = word.to_str().filter(|it| saltern_policy::is_name(it))
    {
        let mut named = Vec::from_iter(store.list().into_iter().filter(|it| it.name == name));
        named.sort_by_key(|it| it.admitted.is_ok());
        if let Some(installed) = named.pop() {
            let (library, signer) = installed.admitted?;
            library.verify()?;
            say(&describe::installed(&library, signer.as_deref(), minion))?;
            announce_trial();
            warn(&store.obstacles(&library));
            return Ok(());
        }
        ensure!(
            word.exists(),
            "no library {name} is installed, and there is no such file. `saltern library list` shows those that are"
        );
    }
    let candidate = gather(&store, "NAME", what)?;
    say(&describe::offered(&candidate.library))?;
    warn(&candidate.warnings);
    Ok(())
}

fn gather(store: &Store<'_, Library>, name: &str, paths: &[PathBuf]) -> Result<Candidate> {
    let mut parcel = store.gather()?;
    for path in paths {
        let text = path.to_string_lossy();
        ensure!(
            ![Reference::SCHEME, "http://", "https://", "salt://"]
                .iter()
                .any(|it| text.starts_with(it)),
            "this command makes a library of local wheels and folders. Download the wheel first, \
             or have the state library.installed fetch it from a salt:// or https:// URL"
        );
        if path.is_dir() {
            parcel.add_folder(path, |_| Ok(()))?;
            continue;
        }
        let signature_path = ModuleFile::signature_path(path);
        let signature = signature_path.exists().then(|| read(&signature_path));
        let signature = signature.transpose()?;
        let signature = signature.as_deref().map(String::from_utf8_lossy);
        parcel.add_wheel(path, &read(path)?, signature.as_deref())?;
    }
    Ok(parcel.finish(name)?)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let found = path.metadata()?;
        ensure!(found.is_file(), "it is neither a file nor a folder");
        let limit = ModuleFile::MAX_SIZE;
        ensure!(found.len() <= limit, "it has more than {} MiB", limit >> 20);
        Ok(std::fs::read(path)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// For all of Salt, that takes a while.
fn announce_trial() {
    if io::stderr().is_terminal() {
        terminal::complain("\nTrying its imports in the sandbox...");
    }
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        terminal::complain(&format!("warning: {warning}"));
    }
}
