//! From an empty folder to a registry.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use saltern_authoring::oci::{self, Reference};
use saltern_authoring::{Language, Password, Project, SigningKey};
use saltern_minion::ModuleFile;

use super::{Connection, say};
use crate::common::Common;
use crate::logging::Log;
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

pub fn test(only: Option<&str>, common: &Common) -> Result<()> {
    Log::start(common.log_level.unwrap_or_default());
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
    /// Modules, wheels, or a tree's Python files. A signature goes beside each, as FILE.minisig
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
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

enum Signable {
    Module(ModuleFile),
    /// A wheel, or a Python file.
    Python(Vec<u8>),
}

impl Signable {
    /// A template in Python may have any name.
    fn open(path: &std::path::Path) -> Result<Self> {
        let is_named_so = path.extension() == Some("wasm".as_ref());
        Ok(match std::fs::read(path) {
            Ok(bytes) if !is_named_so && !bytes.starts_with(b"\0asm") => Self::Python(bytes),
            _ => Self::Module(ModuleFile::open(path)?),
        })
    }
}

impl Sign {
    pub fn run(self) -> Result<()> {
        let files = self.files.iter().map(|path| Signable::open(path));
        let files = files.collect::<Result<Vec<_>>>()?;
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
        let mut signatures = Vec::new();
        for (file, path) in files.iter().zip(&self.files) {
            let signature = match file {
                Signable::Module(module) => key.sign(module, path)?,
                Signable::Python(bytes) => key.sign_python(bytes, path)?,
            };
            signatures.push(signature.display().to_string());
        }
        say(&format!(
            "Wrote {}. A minion trusts this key once its policy has:\n\nsigners:\n  AUTHOR: {}",
            signatures.join(", "),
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
