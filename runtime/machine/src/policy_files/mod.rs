//! The policy's files: loading them, and keeping them valid.

mod changes;
mod cut;
mod disk;
mod last_good;
mod names;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use saltern_policy::{Policy, PolicyError};
use saltern_value::{Value, list};
use sha2::{Digest, Sha256};

pub(crate) use self::changes::{PolicyGuard, check_policy, is_linked_with_policy, is_policy_file};
pub(crate) use self::disk::Change;
use self::disk::{Disk, Form, Thing};
pub use self::last_good::LastGoodPolicy;
use self::names::Role;
use crate::guarded::check_guarded;
use crate::{Error, Result};

/// The policy's files, as they were when they were read. They can be handed to another process.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PolicyFiles(Vec<(PathBuf, Vec<u8>)>);

impl PolicyFiles {
    /// Reads what [`load_policy`] does, and parses nothing yet.
    pub fn read(config_dir: &Path) -> Result<Self> {
        let Reading { files, faults } = Reading::of(config_dir, &mut Disk::with(&[]));
        faults.into_iter().next().map_or(Ok(files), Err)
    }

    /// The policy that they make up.
    pub fn parse(&self) -> Result<Policy> {
        let policy = self.merge().map(|policy| policy.with_digest(self.digest()));
        policy.map_err(|error| Error::failed(format!("The policy is not valid: {error}")))
    }

    /// What `sha256sum *.yaml | sha256sum` gives in their folder.
    fn digest(&self) -> String {
        let mut all = Sha256::new();
        for (path, bytes) in &self.0 {
            let name = path.file_name().unwrap_or_default().as_bytes();
            let own = hex::encode(Sha256::digest(bytes));
            all.update(
                [
                    own.as_bytes(),
                    b"  ",
                    name,
                    b"
",
                ]
                .concat(),
            );
        }
        format!("sha256:{}", hex::encode(all.finalize()))
    }

    /// A list of each file's path and bytes.
    pub fn to_value(&self) -> Value {
        let pair = |(path, bytes): &(PathBuf, Vec<u8>)| {
            Value::from(list![path.as_os_str().as_bytes(), &bytes[..]])
        };
        self.0.iter().map(pair).collect()
    }

    /// The inverse of [`Self::to_value`].
    pub fn from_value(value: &Value) -> Option<Self> {
        let file = |pair: &Value| {
            let [path, bytes] = <[Value; 2]>::try_from(pair.items()?).ok()?;
            let path = OsStr::from_bytes(path.as_bytes()?);
            Some((path.into(), bytes.as_bytes()?.to_vec()))
        };
        let files: Option<_> = value.items()?.iter().map(file).collect();
        files.map(Self)
    }

    fn merge(&self) -> Result<Policy, PolicyError> {
        Policy::parse((self.0.iter()).map(|(path, bytes)| (path.as_path(), bytes.as_slice())))
    }
}

/// Reads `policy.d/*.yaml` under the minion's config folder, in name order. With no such file the
/// policy is the default one. Anything else that is amiss is an error, never a wider policy.
pub fn load_policy(config_dir: &Path) -> Result<Policy> {
    PolicyFiles::read(config_dir)?.parse()
}

/// The files that could be read, and all that is wrong short of parsing them.
#[derive(Default)]
struct Reading {
    files: PolicyFiles,
    faults: Vec<Error>,
}

impl Reading {
    fn of(config_dir: &Path, disk: &mut Disk<'_>) -> Self {
        let mut reading = Self::default();
        let mut used = Vec::new();
        if let Err(fault) = reading.folder(&config_dir.join("policy.d"), disk, &mut used) {
            reading.faults.push(fault);
        }
        for path in names::NEAR_MISSES.map(|name| config_dir.join(name)) {
            // A link may make it a part of the policy after all.
            if let Ok(Some((real, _))) = disk.follow(&path)
                && !used.iter().any(|used| used.starts_with(&real))
            {
                reading.faults.push(Error::failed(format!(
                    "{} would not be read as policy: the policy's files go in {}, and end in .yaml",
                    path.display(),
                    config_dir.join("policy.d").display()
                )));
            }
        }
        reading
    }

    /// Adds the real path of the folder, and of each file, to `used`.
    fn folder(&mut self, path: &Path, disk: &mut Disk<'_>, used: &mut Vec<PathBuf>) -> Result<()> {
        let Some((real, folder)) = disk.follow(path).map_err(unreadable(path))? else {
            return Ok(());
        };
        if !matches!(folder.form, Form::Folder) {
            return Err(Error::failed(format!(
                "{} is not a folder: make one of that name, and put the policy in it as NAME.yaml",
                path.display()
            )));
        }
        self.guard(path, &folder);
        let entries = disk.list(&real).map_err(unreadable(path))?;
        used.push(real);
        for (name, thing) in &entries {
            let path = path.join(name);
            let is_there = |name: &OsStr| entries.contains_key(name);
            let outcome = match Role::of(name, matches!(thing.form, Form::Folder), is_there) {
                Role::Policy => self.file(path, disk).map(|real| used.push(real)),
                Role::Bystander => Ok(()),
                Role::Misnamed(fix) => Err(Error::failed(format!(
                    "{} would not be read as policy: {fix}",
                    path.display()
                ))),
            };
            self.faults.extend(outcome.err());
        }
        Ok(())
    }

    /// Gives its real path.
    fn file(&mut self, path: PathBuf, disk: &mut Disk<'_>) -> Result<PathBuf> {
        let found = disk.follow(&path).map_err(unreadable(&path))?;
        let (real, file) =
            found.ok_or_else(|| unreadable(&path)(rustix::io::Errno::NOENT.into()))?;
        self.guard(&path, &file);
        let content = file.content().unwrap_or_else(|| {
            Err(Error::failed(format!(
                "The policy {} is not a regular file: remove it",
                path.display()
            )))
        })?;
        let bytes = content.bytes_for_host()?.into_owned();
        cut::check_end(&path, &bytes)?;
        self.files.0.push((path, bytes));
        Ok(real)
    }

    fn guard(&mut self, path: &Path, thing: &Thing) {
        (self.faults).extend(check_guarded("The policy", path, thing.ownership).err());
    }

    /// All that is wrong, with the first mistake in each file.
    fn into_faults(self) -> Vec<String> {
        let (mut files, mut faults) = (self.files, Vec::new());
        faults.extend(self.faults.iter().map(Error::to_string));
        while let Err(error) = files.merge() {
            files.0.retain(|(path, _)| *path != error.file);
            faults.push(error.to_string());
        }
        faults
    }
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::failed(Error::io("read the policy", path.display(), error).to_string())
}
