//! What `saltern module` and `saltern library` have in common.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use saltern_minion::install::{Installable, Installation, Store, Unsigned};
use saltern_minion::{Minion, Policy};
use saltern_value::Dict;

use crate::common::Common;
use crate::terminal;

/// The flags of `install`.
#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Accept what none of the policy's signers has signed
    #[arg(long)]
    allow_unsigned: bool,
}

impl Consent {
    pub fn unsigned(&self) -> Unsigned {
        match self.allow_unsigned {
            true => Unsigned::Allow,
            false => Unsigned::Refuse("--allow-unsigned"),
        }
    }

    /// Fails unless the operator agrees.
    pub fn ask(&self) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        ensure!(
            io::stdin().is_terminal(),
            "nothing was installed, as there is no terminal to ask at: add --yes"
        );
        write!(io::stderr(), "\nInstall it? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let agrees = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(agrees, "nothing was installed");
        Ok(())
    }
}

/// The lines of a prompt that say which one it is, and who vouches for it.
pub fn provenance<T: Installable>(installation: &Installation<'_, T>) -> String {
    let origin = match installation.signer() {
        Some(signer) => format!("Signed by {signer}."),
        None => "NOT signed by any key that the policy lists.".into(),
    };
    format!("{}\n{origin}\n", installation.item().digest())
}

/// A line of `list`, for one that the minion admits.
pub fn row(title: &str, digest: &str, signer: Option<&str>, marks: &[&str]) -> String {
    let origin = signer.map_or("unsigned".into(), |name| format!("signed by {name}"));
    let marks = String::from_iter(marks.iter().flat_map(|mark| ["  ", mark]));
    format!("{title:24}  {digest:.23}  {origin}{marks}\n")
}

/// The same, for one that it refuses.
pub fn refused_row(name: &str, reason: &saltern_minion::Error) -> String {
    format!("{name:24}  REFUSED: {reason}\n")
}

/// Removes one. It works even if the policy is broken.
pub fn remove<T: Installable>(name: &str, common: &Common) -> Result<()> {
    let minion = Minion::with_policy(common.start(&Dict::new())?, Policy::default());
    Store::<T>::of(&minion).remove(name)?;
    say(&format!("Removed {name}"))
}

/// Prints a text that may hold a stranger's words.
pub fn say(text: &str) -> Result<()> {
    Ok(terminal::print(&terminal::defuse(text.trim_end(), &[]))?)
}
