//! salt-ssh's flags. Each has the id by which a `Saltfile` knows it, which is also the name of the
//! master's option that it overrides.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use saltern_ssh::{Foreign, Target};
use saltern_value::{Dict, Value};

use super::sweep::Batch;
use crate::output;
use crate::roots::Roots;

/// What `saltern ssh` is given.
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Exits with 0 if every target succeeded, and with 20 if one did not.")]
pub struct Args {
    /// A glob of names in the roster, or USER@HOST
    #[arg(required_unless_present = "list_hosts")]
    target: Option<String>,
    /// The function, such as state.apply, and its arguments, each VALUE or NAME=VALUE
    #[arg(required_unless_present = "list_hosts", value_name = "FUNCTION")]
    pub words: Vec<String>,

    /// Run the words as a shell command, and not as a function
    #[arg(short, long = "raw", alias = "raw-shell")]
    pub raw_shell: bool,
    #[command(flatten)]
    roots: Roots,
    /// The file of usual flags [default: ./Saltfile, or ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE", env = "SALT_SALTFILE")]
    pub saltfile: Option<PathBuf>,
    /// The job's ID on every target
    #[arg(long, value_parser = jid)]
    pub jid: Option<String>,
    /// Keep the values of these named arguments as text
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        env = "SALT_NO_PARSE"
    )]
    pub no_parse: Vec<String>,
    /// Remove Saltern from each target afterwards
    #[arg(short = 'w', long = "wipe")]
    ssh_wipe: bool,
    /// The same, and keep it in a folder with a random name until then
    #[arg(short = 'W', long)]
    rand_thin_dir: bool,
    /// Show the results together, once all targets have answered
    #[arg(short, long)]
    r#static: bool,
    /// Show the job's ID first
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    pub targets: Targets,
    #[command(flatten)]
    pub login: Login,
    #[command(flatten)]
    pub output: output::Flags,
    #[command(flatten)]
    foreign: ForeignFlags,
    /// What has no effect in the `Saltfile`, which is read before the log starts.
    #[arg(skip)]
    pub warnings: Vec<String>,
}

/// Which targets run, and when.
#[derive(clap::Args)]
#[command(next_help_heading = "Targets")]
pub struct Targets {
    /// The target is a regular expression
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// The target is a list of names, with commas between
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// The target is one of the master's ssh_list_nodegroups
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// List the roster's hosts
    #[arg(short = 'H', long = "hosts", conflicts_with = "target")]
    pub list_hosts: bool,
    /// The roster [default: roster, in the config folder]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<String>,
    /// Only `flat` is read.
    #[arg(long, hide = true)]
    roster: Option<String>,
    /// How many targets run at once [default: 25]
    #[arg(long = "max-procs", value_name = "COUNT")]
    ssh_max_procs: Option<NonZeroUsize>,
    /// Run this many targets, or this share such as 10%, to their end before the next start
    #[arg(short, long = "batch-size", alias = "batch", value_name = "SIZE")]
    pub batch: Option<Batch>,
    /// How long to wait between batches
    #[arg(long, value_name = "SECONDS", requires = "batch")]
    pub batch_wait: Option<u32>,
    /// Start no more targets once one has failed or could not be reached
    #[arg(long)]
    pub failhard: bool,
}

/// How to log in where the roster does not say.
#[derive(clap::Args)]
#[command(next_help_heading = "Logging in")]
pub struct Login {
    /// The user [default: root]
    #[arg(long = "user", value_name = "NAME")]
    ssh_user: Option<String>,
    /// The private key [default: salt-ssh's own if there is one, or else as for ssh]
    #[arg(long = "priv", value_name = "FILE")]
    ssh_priv: Option<String>,
    /// The passphrase of that key
    #[arg(long = "priv-passwd", value_name = "TEXT")]
    ssh_priv_passwd: Option<String>,
    /// The password. Other users of this machine can see it: prefer --askpass
    #[arg(long = "passwd", value_name = "TEXT")]
    ssh_passwd: Option<String>,
    /// Ask for the password
    #[arg(long = "askpass")]
    pub ssh_askpass: bool,
    /// Run through sudo
    #[arg(long = "sudo")]
    ssh_sudo: bool,
    /// Add the public key to each target's authorized_keys first
    #[arg(long = "key-deploy")]
    ssh_key_deploy: bool,
    /// Offer none of the agent's other keys
    #[arg(long = "identities-only")]
    ssh_identities_only: bool,
    /// Accept and remember the keys of new hosts. One that has changed is still refused
    #[arg(short, long)]
    ignore_host_keys: bool,
    /// Check no host's key, and remember none
    #[arg(long)]
    no_host_keys: bool,
    /// As ssh's -o; may be repeated
    #[arg(long = "ssh-option", value_name = "NAME=VALUE")]
    ssh_options: Vec<String>,
    /// As ssh's -R, with commas between
    #[arg(long = "remote-port-forwards", value_name = "FORWARD,...")]
    ssh_remote_port_forwards: Option<String>,
    /// Send no probes over a silent connection
    #[arg(long = "disable-keepalive", action = ArgAction::SetFalse)]
    ssh_keepalive: bool,
    /// The time between those probes [default: 60]
    #[arg(long = "keepalive-interval", value_name = "SECONDS")]
    ssh_keepalive_interval: Option<u32>,
    /// How many may go unanswered [default: 3]
    #[arg(long = "keepalive-count-max", value_name = "COUNT")]
    ssh_keepalive_count_max: Option<u32>,
}

impl Args {
    /// The first word, and how it is to be read.
    pub fn target(&self) -> Target<'_> {
        let text = self.target.as_deref().unwrap_or_default();
        match self.targets {
            Targets { pcre: true, .. } => Target::Pcre(text),
            Targets { list: true, .. } => Target::List(text),
            Targets {
                nodegroup: true, ..
            } => Target::Nodegroup(text),
            _ => Target::Glob(text),
        }
    }

    /// The master's options that the flags set.
    pub fn overrides(&self) -> Result<Dict> {
        let Self { targets, login, .. } = self;
        let options = self.output.overrides();
        self.roots.add_to(&options)?;
        let on = |flag: bool| Value::from(flag.then_some(true));
        let ssh_options = Some(login.ssh_options.clone()).filter(|given| !given.is_empty());
        let given = [
            ("ssh_wipe", on(self.ssh_wipe)),
            ("rand_thin_dir", on(self.rand_thin_dir)),
            ("static", on(self.r#static)),
            ("verbose", on(self.verbose)),
            ("roster_file", targets.roster_file.clone().into()),
            ("roster", targets.roster.clone().into()),
            (
                "ssh_max_procs",
                targets.ssh_max_procs.map(usize::from).into(),
            ),
            ("ssh_user", login.ssh_user.clone().into()),
            ("ssh_priv", login.ssh_priv.clone().into()),
            ("ssh_priv_passwd", login.ssh_priv_passwd.clone().into()),
            ("ssh_passwd", login.ssh_passwd.clone().into()),
            ("ssh_sudo", on(login.ssh_sudo)),
            ("ssh_key_deploy", on(login.ssh_key_deploy)),
            ("ssh_identities_only", on(login.ssh_identities_only)),
            ("ignore_host_keys", on(login.ignore_host_keys)),
            ("no_host_keys", on(login.no_host_keys)),
            ("ssh_options", ssh_options.into()),
            (
                "ssh_remote_port_forwards",
                login.ssh_remote_port_forwards.clone().into(),
            ),
            (
                "ssh_keepalive",
                (!login.ssh_keepalive).then_some(false).into(),
            ),
            (
                "ssh_keepalive_interval",
                login.ssh_keepalive_interval.into(),
            ),
            (
                "ssh_keepalive_count_max",
                login.ssh_keepalive_count_max.into(),
            ),
        ];
        options.update(
            &given
                .into_iter()
                .filter(|(_, value)| !value.is_none())
                .collect(),
        );
        Ok(options)
    }

    /// What to say of the flags that have no effect.
    pub fn needless(&self) -> impl Iterator<Item = &str> {
        let sudo = (self.raw_shell && self.login.ssh_sudo)
            .then_some("--sudo has no effect with -r, as in salt-ssh: put sudo in the command");
        let all = self.warnings.iter().chain(&self.foreign.0);
        all.map(String::as_str).chain(sudo)
    }
}

fn jid(text: &str) -> Result<String, &'static str> {
    let is_jid = saltern_machine::journal::is_jid(text);
    is_jid
        .then(|| text.into())
        .ok_or("it may have only letters, digits, - and _")
}

/// The flags that are parsed only to be warned of or refused: the id, the name, the letter, and whether
/// a value follows.
const FOREIGN: [(&str, &str, Option<char>, bool); 20] = [
    ("delimiter", "delimiter", None, true),
    ("extra_filerefs", "extra-filerefs", None, true),
    ("grain", "grain", Some('G'), false),
    ("grain_pcre", "grain-pcre", Some('P'), false),
    ("hard_crash", "hard-crash", None, false),
    ("log_file_level", "log-file-level", None, true),
    ("min_extra_mods", "min-extra-modules", None, true),
    ("python2_bin", "python2-bin", None, true),
    ("python3_bin", "python3-bin", None, true),
    ("range", "range", Some('R'), false),
    ("refresh_cache", "refresh-cache", None, false),
    ("regen_thin", "regen-thin", Some('t'), false),
    ("relenv", "relenv", None, false),
    ("ssh_log_file", "log-file", None, true),
    ("ssh_run_pre_flight", "pre-flight", None, false),
    ("ssh_scan_ports", "scan-ports", None, true),
    ("ssh_scan_timeout", "scan-timeout", None, true),
    ("ssh_update_roster", "update-roster", None, false),
    (
        "thin_exclude_saltexts",
        "thin-exclude-saltexts",
        None,
        false,
    ),
    ("thin_extra_mods", "thin-extra-modules", None, true),
];

/// The warnings for those that were given.
struct ForeignFlags(Vec<String>);

impl clap::Args for ForeignFlags {
    fn augment_args(command: Command) -> Command {
        let flags = FOREIGN.map(|(id, long, short, has_value)| {
            let action = if has_value {
                ArgAction::Set
            } else {
                ArgAction::SetTrue
            };
            Arg::new(id)
                .long(long)
                .short(short)
                .action(action)
                .hide(true)
        });
        command
            .args(flags)
            .mut_arg("regen_thin", |flag| flag.alias("thin"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ForeignFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut warnings = Vec::new();
        for (id, long, ..) in FOREIGN.into_iter().filter(|(id, ..)| is_given(matches, id)) {
            let verdict = Foreign::find(id).expect("each of these flags has a verdict");
            let message = verdict.about(&format!("salt-ssh's --{long}"));
            match verdict {
                Foreign::Needless(_) => warnings.push(message),
                Foreign::Unsupported(_) => return Err(usage_error(message)),
            }
        }
        Ok(Self(warnings))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// Whether the command line has the flag `id`.
pub fn is_given(matches: &ArgMatches, id: &str) -> bool {
    matches.value_source(id) == Some(clap::parser::ValueSource::CommandLine)
}

/// A fault of the command line.
pub fn usage_error(message: impl std::fmt::Display) -> clap::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_foreign_flag_has_a_verdict() {
        assert!(FOREIGN.iter().all(|(id, ..)| Foreign::find(id).is_some()));
    }
}
