//! The flags that say where the states and the pillar are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use saltern_value::{Dict, Value, dict};

/// The roots of the environment `base`.
#[derive(clap::Args)]
pub struct Roots {
    /// The folder of the states; may be repeated
    #[arg(long, value_name = "DIR")]
    pub file_root: Vec<PathBuf>,
    /// The folder of the pillar; may be repeated
    #[arg(long, value_name = "DIR")]
    pub pillar_root: Vec<PathBuf>,
}

impl Roots {
    /// Sets the options that these flags stand for.
    pub fn add_to(&self, options: &Dict) -> Result<()> {
        let roots = [
            ("file_roots", &self.file_root),
            ("pillar_roots", &self.pillar_root),
        ];
        for (name, folders) in roots.into_iter().filter(|(_, folders)| !folders.is_empty()) {
            let folders = folders.iter().map(|folder| absolute(folder));
            options.insert(name, dict! {"base" => folders.collect::<Result<Value>>()?});
        }
        Ok(())
    }
}

/// A path from the command line, as an option's value.
pub fn absolute(path: &Path) -> Result<Value> {
    let path = std::path::absolute(path)?;
    let text = path.to_str();
    Ok(text
        .with_context(|| format!("{} is not UTF-8", path.display()))?
        .into())
}
