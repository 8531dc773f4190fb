//! Reading, installing and removing a stranger's module.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use saltern_authoring::oci::{self, Reference};
use saltern_authoring::{Permissions, Store, heading, release};
use saltern_minion::ModuleFile;
use saltern_value::Dict;

use super::{Connection, say};
use crate::common::Common;

/// Where a module is.
#[derive(clap::Args)]
pub struct Source {
    /// A file, or oci://REGISTRY/REPOSITORY:TAG
    module: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

impl Source {
    fn fetch(&self) -> Result<ModuleFile> {
        match self
            .module
            .to_str()
            .filter(|text| text.starts_with(Reference::SCHEME))
        {
            Some(text) => oci::pull(&text.parse()?, self.connection.transport()),
            None => Ok(ModuleFile::open(&self.module)?),
        }
    }
}

pub fn inspect(source: &Source) -> Result<()> {
    let module = source.fetch()?;
    let signature = match module.signature() {
        Some(_) => "It has a signature, which installing checks against the policy.",
        None => "It is not signed.",
    };
    let manifest = module.manifest();
    let permissions = Permissions::of(manifest, &[]);
    say(&format!(
        "{}\n{}\n{signature}\n\n{permissions}",
        heading(manifest),
        module.digest()
    ))
}

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    source: Source,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Accept a module that none of the policy's signers has signed
    #[arg(long)]
    allow_unsigned: bool,
}

impl Install {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(common.start(&Dict::new())?)?;
        let installation = store.prepare(self.source.fetch()?, self.allow_unsigned)?;
        say(&installation.summary())?;
        ensure!(self.yes || consents()?, "nothing was installed");
        let release = release(installation.module().manifest());
        say(&match installation.commit()? {
            Some(grant) => format!("\nInstalled {release}. Its grant is {}", grant.display()),
            None => format!("\nInstalled {release}"),
        })
    }
}

fn consents() -> Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        "nothing was installed, as there is no terminal to ask at: add --yes"
    );
    write!(io::stderr(), "\nInstall it? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn list(common: &Common) -> Result<()> {
    let store = Store::open(common.start(&Dict::new())?)?;
    for installed in store.list() {
        say(&match installed.module {
            Ok((module, signer)) => {
                let origin = signer.map_or("unsigned".into(), |name| format!("signed by {name}"));
                let mark = if store.permissions(&module).amount_to_root() {
                    "  amounts to root"
                } else {
                    ""
                };
                format!(
                    "{:24}  {:.23}  {origin}{mark}",
                    release(module.manifest()),
                    module.digest()
                )
            }
            Err(error) => format!(
                "{:24}  REFUSED: {error}",
                ModuleFile::name_in(&installed.path)
            ),
        })?;
    }
    Ok(())
}

pub fn remove(name: &str, common: &Common) -> Result<()> {
    Store::remove(common.start(&Dict::new())?, name)?;
    say(&format!("Removed {name}"))
}
