//! Putting staged files in place, as one journaled job that is undone if any part fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use saltern_config::Config;
use saltern_machine::file::{self, Attributes, WriteOptions};
use saltern_machine::journal::{Undone, Verdict};
use saltern_machine::{Call, Content, Machine, Settings};
use saltern_minion::{Minion, new_jid};

use super::staged::Staged;

/// What a staged file means for the one in its place.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Unchanged,
    Installed,
    /// The same bytes, with another owner or mode.
    Secured,
    Replaced,
}

struct Step {
    path: PathBuf,
    content: Content,
    mode: u32,
    change: Change,
}

/// Installs every file or none, and says what became of each.
pub fn all(staged: &Staged, config: Config, force: bool) -> Result<String> {
    let minion = Minion::new(config)?;
    let (config, jid) = (minion.config(), new_jid());
    let mut settings = Settings::new(&jid, Arc::new(minion.policy().clone()), &config.cachedir());
    settings.function = "provision".into();
    settings.system_root = Some(config.root_dir().to_owned());
    settings.private_dirs = vec![config.conf_dir().to_owned(), config.pki_dir()];
    let backups = settings.backup_dir.path().to_owned();
    let machine = Machine::new(settings, Arc::default())?;
    let call = machine.author();

    let steps = staged
        .files
        .iter()
        .map(|(name, bytes)| plan(&call, config, name, bytes));
    let steps = steps.collect::<Result<Vec<_>>>()?;
    let replaced = steps.iter().filter(|step| step.change == Change::Replaced);
    let replaced: Vec<_> = replaced.map(|step| step.path.to_string_lossy()).collect();
    ensure!(
        force || replaced.is_empty(),
        "nothing was changed, because these exist with other contents: {}. \
         Pass --force to replace them, and keep a backup",
        replaced.join(", ")
    );

    // The journal keeps no private key, so nothing that could fail comes after that one.
    let is_key = |step: &&Step| step.path.ends_with("minion.pem");
    let (keys, others): (Vec<_>, Vec<_>) = steps.iter().partition(is_key);
    let outcome =
        (others.iter().chain(&keys)).try_for_each(|step| apply(&call, &config.pki_dir(), step));
    machine.finish()?;
    let has_journal = minion.jobs(None)?.contains(&jid);
    if let Err(error) = outcome {
        let is_back = |it: &Undone| matches!(it.verdict, Verdict::Restored | Verdict::Unchanged);
        let undone = || minion.undo(None, &jid, false);
        let is_whole = !has_journal || undone().is_ok_and(|it| it.changes.iter().all(is_back));
        return Err(error).context(match is_whole {
            true => "nothing was installed".into(),
            false => format!("a part may be installed (see `saltern undo --dry-run {jid}`)"),
        });
    }

    let mut lines: Vec<_> = steps.iter().map(Step::report).collect();
    if !replaced.is_empty() {
        lines.push(format!("The old files are in {}", backups.display()));
    }
    if has_journal {
        lines.push(format!("To take this back, run: saltern undo {jid}"));
    }
    if keys.iter().any(|key| key.change == Change::Replaced) {
        lines.push("Undo brings back no private key: take the old one from that folder".into());
    }
    Ok(lines.join("\n"))
}

fn plan(call: &Call, config: &Config, name: &str, bytes: &[u8]) -> Result<Step> {
    let (folder, mode) = match name {
        "minion.pem" => (config.pki_dir(), 0o400),
        "minion.pub" => (config.pki_dir(), 0o644),
        "minion_id" => (config.root_dir().join("etc/salt"), 0o600),
        _ => (config.conf_dir().to_owned(), 0o600),
    };
    let (path, content) = (folder.join(name), Content::from_bytes(bytes));
    let change = match file::stat(call, &path, true)? {
        None => Change::Installed,
        Some(_) if !file::open(call, &path)?.equals(&content)? => Change::Replaced,
        Some(found) if is_roots(&found, mode) => Change::Unchanged,
        Some(_) => Change::Secured,
    };
    Ok(Step {
        path,
        content,
        mode,
        change,
    })
}

fn apply(call: &Call, pki_dir: &Path, step: &Step) -> saltern_machine::Result<()> {
    if step.path.parent() == Some(pki_dir) {
        file::make_parents(call, pki_dir, &roots(0o755))?;
        match file::stat(call, pki_dir, true)? {
            None => file::make_directory(call, pki_dir, &roots(0o700))?,
            Some(found) if is_roots(&found, 0o700) => {}
            Some(_) => file::set_attributes(call, pki_dir, &roots(0o700), true)?,
        }
    }
    if step.change != Change::Unchanged {
        let options = WriteOptions {
            attributes: roots(step.mode),
            backup: step.change == Change::Replaced,
            ..WriteOptions::default()
        };
        file::make_parents(call, &step.path, &roots(0o755))?;
        file::write(call, &step.path, &step.content, &options)?;
    }
    Ok(())
}

fn roots(mode: u32) -> Attributes {
    Attributes {
        mode: Some(mode),
        user: Some("0".into()),
        group: Some("0".into()),
    }
}

fn is_roots(found: &file::Metadata, mode: u32) -> bool {
    (found.uid, found.gid, found.mode & 0o7777) == (0, 0, mode)
}

impl Step {
    fn report(&self) -> String {
        let word = match self.change {
            Change::Unchanged => "unchanged",
            Change::Installed => "installed",
            Change::Secured => "secured",
            Change::Replaced => "replaced",
        };
        format!("{word:9}  {:04o}  {}", self.mode, self.path.display())
    }
}
