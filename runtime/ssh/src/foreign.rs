//! The settings of salt-ssh that Saltern does not act on, be they flags, options or keys of a roster.

/// What comes of such a setting. Each holds the reason, or what to do instead.
#[derive(Clone, Copy, Debug)]
pub enum Foreign {
    /// The result is the same without it, so it gets a warning.
    Needless(&'static str),
    /// The result would be wrong without it, so it is an error.
    Unsupported(&'static str),
}

use Foreign::{Needless, Unsupported};

/// By the name of the option, the key, or the flag in a `Saltfile`.
const ALL: &[(&[&str], Foreign)] = &[
    (
        &[
            "min_extra_mods",
            "python2_bin",
            "python3_bin",
            "regen_thin",
            "relenv",
            "ssh_ext_alternatives",
            "ssh_python_env",
            "thin_exclude_saltexts",
            "thin_extra_mods",
            "thin_saltext_allowlist",
            "thin_saltext_blocklist",
        ],
        Needless("targets get Saltern's binary, and no Python or thin"),
    ),
    (
        &["extra_filerefs"],
        Needless("a target is sent each file when it asks for it"),
    ),
    (
        &["refresh_cache", "cache_life"],
        Needless("grains and pillar are never cached"),
    ),
    (
        &["ssh_log_file", "log_file_level"],
        Needless("the log goes to standard error. Redirect that, and set its level with -l"),
    ),
    (&["hard_crash"], Needless("it debugs Python. Try -l debug")),
    (
        &["ssh_scan_ports", "ssh_scan_timeout"],
        Needless("it is for the scan roster, and only the flat roster is read"),
    ),
    (
        &["delimiter"],
        Needless("it is for grains, by which no target is chosen"),
    ),
    (
        &["ext_job_cache", "event_return", "master_job_cache"],
        Needless("results are only printed"),
    ),
    (
        &["grain", "grain_pcre", "range"],
        Unsupported("targets are chosen by their names in the roster. Use a glob, -E, -L or -N"),
    ),
    (
        &["ssh_update_roster"],
        Unsupported("the roster is never written to. Add the host to it yourself"),
    ),
    (
        &[
            "ssh_pre_flight",
            "ssh_pre_flight_args",
            "ssh_run_pre_flight",
        ],
        Unsupported(
            "a target needs no Python, so remove a script that only installs that. Run any other with ssh_pre_hook, -r or a state",
        ),
    ),
    (&["winrm"], Unsupported("targets must run Linux")),
    (
        &["ext_pillar", "pillar_opts"],
        Unsupported("the pillar comes only from pillar_roots, and would lack those values"),
    ),
    (
        &["decrypt_pillar"],
        Unsupported("start the pillar's encrypted files with #!jinja|yaml|gpg instead"),
    ),
    (
        &["master_tops"],
        Unsupported("only the top file says which states a target gets"),
    ),
    (
        &[
            "file_ignore_glob",
            "file_ignore_regex",
            "fileserver_ignoresymlinks",
        ],
        Unsupported("every file in file_roots is served. Move out those that should not be"),
    ),
];

impl Foreign {
    /// The verdict on a setting, if it is one of these.
    pub fn find(name: &str) -> Option<Self> {
        let (_, verdict) = ALL.iter().find(|(names, _)| names.contains(&name))?;
        Some(*verdict)
    }

    /// The message, in which the setting is called `what`.
    pub fn about(self, what: &str) -> String {
        match self {
            Needless(reason) => format!("{what} has no effect: {reason}"),
            Unsupported(advice) => format!("Saltern does not support {what}: {advice}"),
        }
    }
}
