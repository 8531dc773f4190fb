//! `saltern module`: the commands of a module's author, and of the operator who installs it.

mod author;
mod operator;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use saltern_authoring::oci::Transport;
use saltern_minion::ModuleFile;

use crate::common::Common;
use crate::installing::{self, say};
use crate::report::Report;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make the folder NAME, with a small module and its tests
    New(author::New),
    /// Build the module in this folder, as NAME.wasm
    Build,
    /// Build the module in this folder, and run the cases in tests/ in a scratch root
    Test {
        /// Run only the cases whose titles have this text
        case: Option<String>,
    },
    /// Say what each function of a module may touch
    Inspect(operator::Source),
    /// Sign a module's code and manifest, a wheel, or a tree's Python files, with a minisign key
    Sign(author::Sign),
    /// Publish a module and its signature in an OCI registry
    Push(author::Push),
    /// Install or upgrade a module, and grant what it asks for
    Install(operator::Install),
    /// List the installed modules
    List(Report),
    /// Remove an installed module, and its grant
    Remove {
        /// The module's name
        name: String,
    },
    /// Compile the Python interpreter's component to the native code that its package holds
    #[command(hide = true)]
    CompilePython {
        /// The component
        component: PathBuf,
        /// The file to write
        code: PathBuf,
    },
}

/// How to reach a registry.
#[derive(clap::Args)]
struct Connection {
    /// Use HTTP without TLS. A registry on loopback needs no flag
    #[arg(long)]
    plain_http: bool,
}

impl Connection {
    fn transport(&self) -> Transport {
        if self.plain_http {
            Transport::PlainHttp
        } else {
            Transport::Secure
        }
    }
}

pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    match args.command {
        Command::New(args) => args.run(),
        Command::Build => author::build().map(drop),
        Command::Test { case } => author::test(case.as_deref(), common),
        Command::Inspect(source) => operator::inspect(&source),
        Command::Sign(args) => args.run(),
        Command::Push(args) => args.run(),
        Command::Install(args) => args.run(common),
        Command::List(report) => operator::list(&report, common),
        Command::Remove { name } => installing::remove::<ModuleFile>(&name, common),
        Command::CompilePython { component, code } => {
            Ok(saltern_minion::compile_interpreter(&component, &code)?)
        }
    }
    .map(|()| ExitCode::SUCCESS)
}
