//! Reading, installing and listing a stranger's modules.

use std::path::PathBuf;

use anyhow::Result;
use saltern_authoring::oci::{self, Reference};
use saltern_authoring::{Permissions, heading, release};
use saltern_minion::install::{Installation, Store};
use saltern_minion::{Minion, ModuleFile};

use super::Connection;
use crate::common::Common;
use crate::installing::{self, Consent, say};
use crate::report::Report;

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
    #[command(flatten)]
    consent: Consent,
}

impl Install {
    pub fn run(self, common: &Common) -> Result<()> {
        let minion = common.minion()?;
        let store = Store::<ModuleFile>::of(&minion);
        let mut installation = store.prepare(self.source.fetch()?, self.consent.unsigned())?;
        installation.try_out()?;
        say(&prompt(&installation, &minion))?;
        self.consent.ask()?;
        let release = release(installation.item().manifest());
        say(&match installation.commit()? {
            Some(grant) => format!("\nInstalled {release}. Its grant is {}", grant.display()),
            None => format!("\nInstalled {release}"),
        })
    }
}

/// What the operator is asked to agree to: the permissions, or what an upgrade adds to them.
fn prompt(installation: &Installation<'_, ModuleFile>, minion: &Minion) -> String {
    let module = installation.item();
    let provenance = installing::provenance(installation);
    let mut text = format!("{}\n{provenance}", heading(module.manifest()));
    if !installation.writes_grant() {
        text += "Your policy names it already, and it gets no more than that gives.\n";
    }
    let asked = permissions(module, minion);
    let Some((old, _)) = installation.replaced() else {
        return format!("{text}\n{asked}");
    };
    let added = asked.beyond(&permissions(old, minion));
    let old = release(old.manifest());
    if added.is_empty() {
        format!("{text}\nIt replaces {old}, and asks for nothing more.\n")
    } else {
        format!("{text}\nIt replaces {old}, and adds:\n{added}")
    }
}

/// What a module may touch, judged for this minion's folders.
fn permissions(module: &ModuleFile, minion: &Minion) -> Permissions {
    let config = minion.config();
    Permissions::of(module.manifest(), &[config.conf_dir(), &config.cachedir()])
}

pub fn list(report: &Report, common: &Common) -> Result<()> {
    let minion = common.minion()?;
    let (mut data, mut text) = (Vec::new(), String::new());
    for installed in Store::<ModuleFile>::of(&minion).list() {
        let admitted = installed.admitted.as_ref();
        let is_root =
            admitted.is_ok_and(|(module, _)| permissions(module, &minion).amount_to_root());
        let facts = installed.facts();
        facts.insert("amounts_to_root", is_root);
        data.push(facts);
        text += &match admitted {
            Ok((module, signer)) => installing::row(
                &release(module.manifest()),
                module.digest(),
                signer.as_deref(),
                is_root.then_some("amounts to root").as_slice(),
            ),
            Err(reason) => installing::refused_row(&installed.name, reason),
        };
    }
    report.list(&data, &text)
}
