//! Reading and checking what was staged. Each file is read once, so what is checked is what is
//! installed, although its folder belongs to someone else.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use rustix::fs::{Mode, OFlags};
use saltern_config::Config;
use saltern_value::{Dict, dict};

use crate::terminal;

/// The files that are installed.
const NAMES: [&str; 5] = ["minion", "minion_id", "grains", "minion.pem", "minion.pub"];

/// More bytes than any of them has reason to hold.
const LARGEST: u64 = 16 << 20;

/// A staging folder's contents.
pub struct Staged {
    folder: PathBuf,
    /// The bytes of those of [`NAMES`] that it has.
    pub files: BTreeMap<&'static str, Vec<u8>>,
    /// What else the same users put there.
    pub unused: Vec<OsString>,
}

impl Staged {
    /// Reads `folder`. It may be `/tmp`, where anyone could leave a config for root to run, so a
    /// file must belong to root, to the folder's owner, or to the user who ran sudo.
    pub fn read(folder: &Path) -> Result<Self> {
        let cannot = |path: &Path| format!("cannot use {}", path.display());
        let sudoer = std::env::var("SUDO_UID").ok();
        let owners = [
            0,
            fs::metadata(folder).with_context(|| cannot(folder))?.uid(),
            sudoer.and_then(|uid| uid.parse().ok()).unwrap_or(0),
        ];
        let (mut files, mut unused) = (BTreeMap::new(), Vec::new());
        for entry in fs::read_dir(folder).with_context(|| cannot(folder))? {
            let entry = entry.with_context(|| cannot(folder))?;
            let path = entry.path();
            if let Some(name) = NAMES.into_iter().find(|name| entry.file_name() == *name) {
                let bytes = read(&path, &owners).and_then(|bytes| cleaned(name, bytes));
                files.insert(name, bytes.with_context(|| cannot(&path))?);
            } else if entry.metadata().is_ok_and(|it| owners.contains(&it.uid())) {
                unused.push(entry.file_name());
            }
        }
        ensure!(
            !files.is_empty(),
            "{} has none of {}",
            folder.display(),
            NAMES.join(", ")
        );
        unused.sort();
        Ok(Self {
            folder: folder.to_owned(),
            files,
            unused,
        })
    }

    /// Checks that the keys, if there are any, are an RSA pair.
    pub fn check_keys(&self) -> Result<()> {
        let folder = self.folder.display();
        let (private, public) = match (self.files.get("minion.pem"), self.files.get("minion.pub")) {
            (None, None) => return Ok(()),
            (Some(private), Some(public)) => (private, public),
            _ => {
                bail!("{folder} has only one of minion.pem and minion.pub: stage both, or neither")
            }
        };
        // Without a passphrase, OpenSSL would ask for one.
        let private = Rsa::private_key_from_pem_passphrase(private, b"")
            .map_err(|_| anyhow!("{folder}/minion.pem is not an unencrypted RSA key in PEM"))?;
        let public = Rsa::public_key_from_pem(public)
            .or_else(|_| Rsa::public_key_from_pem_pkcs1(public))
            .map_err(|_| anyhow!("{folder}/minion.pub is not an RSA public key in PEM"))?;
        let (private, public) = (PKey::from_rsa(private)?, PKey::from_rsa(public)?);
        ensure!(
            private.public_eq(&public),
            "minion.pem and minion.pub in {folder} are not a pair. \
             `openssl rsa -in minion.pem -pubout` prints the right minion.pub"
        );
        Ok(())
    }

    /// The config that `conf_dir` will have once the files are in it. Its warnings are printed.
    pub fn config(&self, conf_dir: &Path) -> Result<Config> {
        let id = (self.files.get("minion_id")).map(|id| String::from_utf8_lossy(id));
        if let Some(id) = &id {
            ensure!(
                id.split_whitespace().count() == 1,
                "{}/minion_id must hold one word, the minion's ID",
                self.folder.display()
            );
        }
        // The staged files, among links to what stays, since includes are relative.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let preview = tempfile::Builder::new().permissions(private).tempdir()?;
        let preview = preview.path();
        for (name, bytes) in self.files.iter().filter(|(name, _)| !name.contains('.')) {
            fs::write(preview.join(name), bytes)?;
        }
        for entry in fs::read_dir(conf_dir).into_iter().flatten().flatten() {
            let link = preview.join(entry.file_name());
            if !link.exists() {
                symlink(entry.path(), link)?;
            }
        }
        let true_place = |path: &Path| match path.strip_prefix(preview) {
            Ok(name) if self.files.keys().any(|own| name == *own) => self.folder.join(name),
            Ok(name) => conf_dir.join(name),
            Err(_) => path.to_owned(),
        };
        let load = |overrides| {
            Config::load(Some(preview), &overrides).map_err(|mut error| {
                error.path = true_place(&error.path);
                error
            })
        };
        // With `append_minionid_config_dirs`, the folders must be those of the staged ID.
        let mut config = load(match id {
            Some(_) => dict! { "minion_id_caching" => false },
            None => Dict::new(),
        })?;
        match id {
            Some(_) if config.is_set("id") => terminal::complain(&format!(
                "warning: minion_id has no effect, since the option id is set to {}",
                config.id()
            )),
            Some(id) => config = load(dict! { "id" => id.trim() })?,
            None => {}
        }
        for mut warning in config.warnings().iter().cloned() {
            warning.path = true_place(&warning.path);
            terminal::complain(&format!("warning: {warning}"));
        }
        // Asking for every option would make up an ID, and cache it.
        let places = ["root_dir", "cachedir", "pki_dir"].into_iter();
        let places: Dict = places
            .filter_map(|name| Some((name, config.get(name)?)))
            .collect();
        Ok(Config::from_options(conf_dir, &places))
    }
}

fn read(path: &Path, owners: &[u32]) -> Result<Vec<u8>> {
    ensure!(!path.is_symlink(), "it is a link. Stage the file itself");
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let found = file.metadata()?;
    ensure!(found.is_file(), "it is not a regular file");
    ensure!(
        owners.contains(&found.uid()),
        "it belongs to user {}, who is not root, the folder's owner or the user who ran sudo",
        found.uid()
    );
    let mut bytes = Vec::new();
    file.take(LARGEST + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST, "it is larger than 16 MiB");
    Ok(bytes)
}

/// Keys and the ID are read by other programs too, so they lose what an editor may have added: a
/// byte order mark, CRLF, blank lines before them, and blanks around their lines.
fn cleaned(name: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
    if matches!(name, "minion" | "grains") {
        return Ok(bytes);
    }
    let text = saltern_formats::text::decode(&bytes)?;
    let lines: Vec<_> = text.trim_start().split('\n').map(str::trim).collect();
    Ok(lines.join("\n").into_bytes())
}
