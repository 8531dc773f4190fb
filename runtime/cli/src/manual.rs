//! `saltern manual`: write the man pages and shell completions, for a package.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;

/// Where each shell looks for our completions, below a `share` folder.
const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "saltern"),
    (Shell::Fish, "fish/vendor_completions.d", "saltern.fish"),
    (Shell::Zsh, "zsh/vendor-completions", "_saltern"),
];

/// What `saltern manual` is given.
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write below, such as /usr/local/share
    share: PathBuf,
}

/// Runs the command.
pub fn run(Args { share }: Args) -> Result<ExitCode> {
    let write = || -> std::io::Result<()> {
        let pages = share.join("man/man1");
        fs::create_dir_all(&pages)?;
        clap_mangen::generate_to(Cli::command(), pages)?;
        for (shell, folder, name) in COMPLETIONS {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "saltern", &mut script);
            fs::create_dir_all(share.join(folder))?;
            fs::write(share.join(folder).join(name), script)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write below {}", share.display()))?;
    Ok(ExitCode::SUCCESS)
}
