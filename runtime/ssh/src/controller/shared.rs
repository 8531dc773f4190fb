//! What all of a controller's visits use.

use std::sync::OnceLock;

use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use saltern_machine::PolicyFiles;
use saltern_minion::{Minion, Requester};
use saltern_store::Folder;
use saltern_value::Dict;

use super::binary::Binary;
use super::files::Files;
use super::mine::Mine;
use super::parcel::Parcel;
use super::{Controller, random};
use crate::{Failure, Host};

/// The file in the cache from which each target's key for its journal is derived.
const KEY_FILE: &str = "journal-1.key";

pub(super) struct Shared {
    pub(super) binaries: Vec<Binary>,
    /// For each binary, once a target asks.
    interpreters: Vec<OnceLock<Result<Parcel, String>>>,
    parcels: Folder,
    pub(super) files: Files,
    pub(super) modules: Dict,
    /// Renders pillars.
    pub(super) minion: Minion,
    /// For the targets that have none of their own.
    pub(super) policy: PolicyFiles,
    key: Vec<u8>,
    pub(super) operator: String,
    pub(super) mine: Mine,
}

impl Shared {
    pub(super) fn new(controller: &Controller) -> Result<Self, Failure> {
        let config = &controller.options.config;
        let cache = Folder::ambient(config.cachedir()).part("saltern/ssh");
        let parcels = cache.part("parcels-1");
        let local = |error: &dyn ToString| Failure::Controller(error.to_string());
        // This makes the cache, which `Files` hides only if it is there.
        let key = own_key(&cache)?;
        let files = Files::new(config, &controller.roster);
        let binaries = Binary::all(config, &parcels)?;
        let policy = PolicyFiles::read(&config.conf_dir().join("ssh")).map_err(|it| local(&it))?;
        policy.parse().map_err(|it| local(&it))?;
        Ok(Self {
            interpreters: binaries.iter().map(|_| OnceLock::new()).collect(),
            binaries,
            parcels,
            modules: files.modules().map_err(Failure::Controller)?,
            files,
            minion: Minion::new(config.clone())
                .map_err(|it| local(&it))?
                .as_if_synced(),
            policy,
            key,
            operator: operator(),
            mine: Mine::default(),
        })
    }

    /// The key with which `host` seals what its journal keeps. It tells nothing of another's.
    pub(super) fn key_for(&self, host: &Host) -> Result<[u8; 32], Failure> {
        let sign = || {
            let (key, mut tag) = (PKey::hmac(&self.key)?, [0; 32]);
            let mut signer = Signer::new(MessageDigest::sha256(), &key)?;
            signer
                .sign_oneshot(&mut tag, host.id.as_bytes())
                .map(|_| tag)
        };
        sign().map_err(|error| Failure::cannot("derive the target's key", error))
    }

    /// The Python interpreter that goes with the binary of this `digest`.
    pub(super) fn interpreter(&self, digest: &str) -> Result<&Parcel, String> {
        let mut all = self.binaries.iter().zip(&self.interpreters);
        let found = all.find(|(binary, _)| binary.parcel.digest() == digest);
        let (binary, parcel) = found.ok_or("The controller has no such binary")?;
        let open = || {
            let path = match binary.is_own() {
                true => self
                    .minion
                    .interpreter_file()
                    .map_err(|it| it.to_string())?,
                false => binary.beside("python.code"),
            };
            Parcel::open(&path, &self.parcels).map_err(|it| it.to_string())
        };
        let parcel = parcel.get_or_init(open).as_ref();
        parcel.map_err(|error| format!("On the controller: {error}"))
    }
}

/// Who has typed the command, and where.
fn operator() -> String {
    let own = Requester::default().looked_up();
    let name = own.login.and_then(|login| login.name).or(own.name);
    let name = name.or(own.uid.map(|uid| uid.to_string()));
    format!(
        "{}@{}",
        name.unwrap_or_default(),
        saltern_config::hostname()
    )
}

/// The controller's secret, which is made on first use.
fn own_key(cache: &Folder) -> Result<Vec<u8>, Failure> {
    let file = cache.file(KEY_FILE);
    let cannot = |error| Failure::cannot(format!("keep {}", file.path().display()), error);
    if !file.exists() {
        // Another controller may be first.
        (file.create(&random::<32>()?, 0o600))
            .or_else(|it| file.exists().then_some(()).ok_or(it))
            .map_err(cannot)?;
    }
    Ok(file.read().map_err(cannot)?.unwrap_or_default())
}
