//! From an empty folder to a registry.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use saltern_authoring::oci::{self, Reference};
use saltern_authoring::{Language, Password, Project, SigningKey};
use saltern_minion::ModuleFile;

use super::{Connection, say};
use crate::terminal;

#[derive(clap::Args)]
pub struct New {
    /// The module's name, which begins the name of each function
    name: String,
    /// The language to write it in
    #[arg(long, default_value = Language::ALL[0].name())]
    #[arg(value_parser = PossibleValuesParser::new(Language::ALL.iter().map(|it| it.name())))]
    lang: String,
}

impl New {
    pub fn run(self) -> Result<()> {
        let Self { name, lang } = self;
        let language = Language::ALL.iter().find(|it| it.name() == lang);
        Project::create(
            Path::new(""),
            &name,
            language.context("there is no such language")?,
        )?;
        say(&format!(
            "Made {name}/. Next: cd {name} && saltern module test"
        ))
    }
}

pub fn build() -> Result<(Project, ModuleFile)> {
    let project = Project::open(Path::new("."))?;
    let (module, path) = project.build()?;
    let name = path.file_name().unwrap_or_default().display();
    say(&format!(
        "Built {name} ({} KiB)",
        module.bytes().len().div_ceil(1024)
    ))?;
    Ok((project, module))
}

pub fn test(only: Option<&str>) -> Result<()> {
    let (project, module) = build()?;
    let (mut checks, mut failures) = (0, 0);
    project.test(&module, only, |verdict| {
        checks += 1;
        failures += usize::from(verdict.fault.is_some());
        // The exit code tells the outcome even if nothing can be printed.
        let _ = say(&match verdict.fault {
            None => format!("ok    {}", verdict.title),
            Some(fault) => format!(
                "FAIL  {}\n      {}",
                verdict.title,
                fault.replace('\n', "\n      ")
            ),
        });
    })?;
    ensure!(failures == 0, "{failures} of {checks} checks failed");
    Ok(())
}

#[derive(clap::Args)]
pub struct Sign {
    /// The module. Its signature goes beside it, as FILE.minisig
    file: PathBuf,
    /// The secret key
    #[arg(long, value_name = "FILE", env = "SALTERN_SIGNING_KEY")]
    key: PathBuf,
    /// Make the key first, and its public half beside it as .pub
    #[arg(long)]
    new_key: bool,
    /// Read the key's password from this file, instead of asking
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Leave the new key unencrypted
    #[arg(long, requires = "new_key", conflicts_with = "password_file")]
    no_password: bool,
}

impl Sign {
    pub fn run(self) -> Result<()> {
        let module = ModuleFile::open(&self.file)?;
        let password = match &self.password_file {
            Some(path) => Password::read(path)?,
            None if self.no_password => Password::Given(String::new()),
            None => Password::Ask,
        };
        let key = if self.new_key {
            ensure!(
                !matches!(password, Password::Ask) || io::stdin().is_terminal(),
                "there is no terminal to ask for a password: add --password-file or --no-password"
            );
            SigningKey::create(&self.key, password)?
        } else {
            ensure!(
                self.key.exists(),
                "there is no key {}. To make it, add --new-key",
                self.key.display()
            );
            SigningKey::open(&self.key, password)?
        };
        let signature = key.sign(&module, &self.file)?;
        say(&format!(
            "Wrote {}. A minion trusts this key once its policy has:\n\nsigners:\n  AUTHOR: {}",
            signature.display(),
            key.public()
        ))
    }
}

#[derive(clap::Args)]
pub struct Push {
    /// The module
    file: PathBuf,
    /// Where to: oci://REGISTRY/REPOSITORY:TAG
    reference: Reference,
    #[command(flatten)]
    connection: Connection,
}

impl Push {
    pub fn run(self) -> Result<()> {
        let module = ModuleFile::open(&self.file)?;
        if module.signature().is_none() {
            terminal::complain(
                "warning: the module is not signed, so installing it will take --allow-unsigned",
            );
        }
        let pinned = oci::push(&module, &self.reference, self.connection.transport())?;
        say(&format!("Pushed {pinned}"))
    }
}
