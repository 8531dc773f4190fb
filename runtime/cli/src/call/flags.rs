//! salt-call's flags.

use std::path::PathBuf;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use saltern_value::{Dict, Value};

use crate::output;
use crate::roots::{Roots, absolute};

/// The flags of salt-call that we lack, and what to do instead.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (
        &["-m", "--module-dirs", "--states-dir"],
        "set module_dirs or states_dirs in the minion's config",
    ),
    (
        &["--module-executors", "--executor-opts", "--priv"],
        "to act as another user, run the command as that user",
    ),
    (
        &["-r", "--resources", "--tgt", "--tgt-type"],
        "resources need Salt",
    ),
    (
        &["--log-file", "--log-file-level"],
        "the log goes to standard error; redirect that, and set its level with -l",
    ),
    (
        &["--enable-profiling", "--profiling-path", "--hard-crash"],
        "it debugs Python; try -l debug",
    ),
    (
        &["--saltfile"],
        "put the options on the command line or in the minion's config",
    ),
    (&["--skip-grains"], "leave it out; grains take little time"),
];

/// What `saltern call` is given.
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The function, such as state.apply
    #[arg(required_unless_present_any = ["grains", "doc"])]
    pub function: Option<String>,
    /// Its arguments, each VALUE or NAME=VALUE. Values are read as YAML
    #[arg(conflicts_with = "doc")]
    pub arguments: Vec<String>,

    #[command(flatten)]
    pub target: Target,

    /// Show the grains
    #[arg(short, long, conflicts_with_all = ["function", "doc", "returners", "set_metadata"])]
    pub grains: bool,
    /// Show the documentation of a function, of a module, or of all
    #[arg(short, long, alias = "documentation", conflicts_with_all = ["returners", "set_metadata"])]
    pub doc: bool,
    /// Show the job's ID, arguments and return code with the result
    #[arg(long)]
    pub metadata: bool,
    /// Exit with the function's own return code, not just 0 or 1
    #[arg(long)]
    pub retcode_passthrough: bool,
    /// Read more flags and arguments from standard input, one a line
    #[arg(long = "args-stdin")]
    _already_read: bool,
    /// Grains are never cached, so they are as fresh as this asks.
    #[arg(long = "refresh-grains-cache", hide = true)]
    _always_fresh: bool,

    #[command(flatten)]
    pub output: output::Flags,
}

impl Args {
    /// For a command that is short for a call of `function`.
    pub fn of(
        function: &str,
        arguments: Vec<String>,
        target: Target,
        output: output::Flags,
    ) -> Self {
        Self {
            function: Some(function.into()),
            arguments,
            target,
            grains: false,
            doc: false,
            metadata: false,
            retcode_passthrough: false,
            _already_read: false,
            _always_fresh: false,
            output,
        }
    }
}

/// As whom a job runs, and on which tree.
#[derive(clap::Args)]
pub struct Target {
    /// Use this machine's states and pillar, not a master's
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    roots: Roots,
    /// Act as this tenant of the policy's
    #[arg(long, value_name = "NAME")]
    pub tenant: Option<String>,
    /// Send the tenant's job to `saltern serve` at this socket [default for all but root: /run/saltern/serve.sock]
    #[arg(long, value_name = "PATH", requires = "tenant")]
    pub socket: Option<PathBuf>,
    /// The minion's ID
    #[arg(long)]
    id: Option<String>,
    /// The master to use
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// How long to wait for the master
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Don't send the result to the master
    #[arg(long)]
    no_return_event: bool,
    /// Hand the result to these returners [default: the option return]
    #[arg(long = "return", value_name = "NAME,...", conflicts_with = "tenant")]
    returners: Option<String>,
    /// Data for returners and the master to keep with the result, as YAML
    #[arg(long, value_name = "DATA", value_parser = metadata, conflicts_with = "tenant")]
    pub set_metadata: Option<Value>,
    /// The folder of the cache
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    /// Keep the values of these named arguments as text
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        env = "SALT_NO_PARSE"
    )]
    pub no_parse: Vec<String>,
}

impl Target {
    /// Refuses the flags that would be ignored: a tenant's trees are the policy's to name, and through
    /// the daemon, all else is the daemon's.
    pub fn check_for_tenant(&self, is_served: bool) -> Result<()> {
        let given = [
            ("--file-root", !self.roots.file_root.is_empty()),
            ("--pillar-root", !self.roots.pillar_root.is_empty()),
            ("--master", self.master.is_some()),
            ("--timeout", self.timeout.is_some()),
            ("--id", is_served && self.id.is_some()),
            ("--cachedir", is_served && self.cachedir.is_some()),
        ];
        match given.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => anyhow::bail!(
                "{flag} does not go with --tenant: that is for the minion's config and policy to say"
            ),
            None => Ok(()),
        }
    }

    /// The minion's options that these flags and those of the `output` set.
    pub fn overrides(&self, output: &output::Flags) -> Result<Dict> {
        let options = output.overrides();
        self.roots.add_to(&options)?;
        let given = [
            ("file_client", self.local.then(|| "local".into())),
            ("id", self.id.clone().map(Value::from)),
            ("master", self.master.clone().map(Value::from)),
            ("auth_timeout", self.timeout.map(Value::from)),
            ("return", self.returners.clone().map(Value::from)),
            ("no_return_event", self.no_return_event.then(|| true.into())),
            (
                "cachedir",
                self.cachedir.as_deref().map(absolute).transpose()?,
            ),
        ];
        for (name, value) in given {
            if let Some(value) = value {
                options.insert(name, value);
            }
        }
        Ok(options)
    }
}

fn metadata(text: &str) -> Result<Value, saltern_formats::Error> {
    saltern_formats::yaml::parse(text)
}

/// Turns "unexpected argument" into advice, if the flag is one of salt-call's.
pub fn explain_unsupported(error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg)
        && let Some((_, advice)) = UNSUPPORTED
            .iter()
            .find(|(flags, _)| flags.contains(&&**flag))
    {
        let message = format!("Saltern does not support salt-call's {flag}: {advice}\n");
        return clap::Error::raw(ErrorKind::UnknownArgument, message);
    }
    error
}
