//! What every command takes, and starts with.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use saltern_config::Config;
use saltern_minion::Minion;
use saltern_value::Dict;

use crate::logging::{Level, Log};

/// The flags of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The folder of the config [default: $SALT_CONFIG_DIR, or /etc/salt]
    #[arg(short, long, global = true, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// Act as the proxy minion with this id, whose config is the file `proxy`
    #[arg(long, global = true, value_name = "ID")]
    pub proxyid: Option<String>,
    /// What to log to standard error [default: the option log_level, or warning]
    #[arg(short, long, global = true, value_name = "LEVEL", ignore_case = true)]
    pub log_level: Option<Level>,
}

impl Common {
    /// The folder that `-c` names.
    pub fn config_dir(&self) -> Option<&Path> {
        self.config_dir.as_deref()
    }

    /// `-l` as it was given, for another run of the binary.
    pub fn log_flag(&self) -> Option<String> {
        let level = self.log_level?.to_possible_value()?;
        Some(format!("--log-level={}", level.get_name()))
    }

    /// Starts as [`Self::start`] does, and reads the policy.
    pub fn minion(&self) -> Result<Minion> {
        Ok(Minion::new(self.start(&Dict::new())?)?)
    }

    /// Reads the config, with `overrides` laid over it.
    pub fn load(&self, overrides: &Dict) -> Result<Config> {
        Ok(match &self.proxyid {
            Some(id) => Config::load_proxy(self.config_dir(), id, overrides)?,
            None => Config::load(self.config_dir(), overrides)?,
        })
    }

    /// Reads the config, with `overrides` laid over it, and starts the log. Call this once.
    pub fn start(&self, overrides: &Dict) -> Result<Config> {
        self.start_with(|| self.load(overrides))
    }

    /// The same, for a config that `load` reads.
    pub fn start_with(&self, load: impl FnOnce() -> Result<Config>) -> Result<Config> {
        let log = Log::start(self.log_level.unwrap_or_default());
        let config = load()?;
        if let (None, Some(name)) = (self.log_level, config.get("log_level")) {
            match Level::from_str(&name.to_str(), true) {
                Ok(level) => log.set(level),
                Err(_) => tracing::warn!("log_level is `{name}`, which is no level: using warning"),
            }
        }
        tracing::debug!("Read the configuration in {}", config.conf_dir().display());
        for warning in config.warnings() {
            tracing::warn!("{warning}");
        }
        Ok(config)
    }
}
