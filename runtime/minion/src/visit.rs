//! A minion that has been brought to a machine for one job, and the work that is done for it elsewhere.

use std::path::PathBuf;
use std::sync::Arc;

use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};
use saltern_store::Folder;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::pillar::Pillar;
use crate::python::{Kind, interpreter};
use crate::{Minion, Request, Requester};

const NONCE: usize = 12;
const TAG: usize = 16;

/// What sets a [visiting](Minion::visiting) minion apart from one that is installed. The two may share a
/// machine, and then share its policy and its journal.
pub struct Visit {
    /// The folder of its binary, which no job may change.
    pub home: PathBuf,
    /// Where its tree's modules are, with a folder for each of [`Self::kinds`].
    pub modules: Folder,
    /// Seals the arguments that the journal keeps, which may hold pillar. The machine does not keep it.
    pub key: [u8; 32],
    /// Whom the journal names for each of its jobs, its undos and its rollbacks.
    pub requester: Requester,
    /// Gives the file of the Python interpreter, once a job needs it.
    pub interpreter: Box<dyn Fn() -> Result<PathBuf> + Send + Sync>,
}

impl Visit {
    /// The kinds of module that are loaded. A tree has each in a folder of that name, after a `_`.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        Kind::LOADED.into_iter().map(Kind::name)
    }

    /// `plain` under AES-GCM: the nonce, the tag, and then the ciphertext.
    pub(crate) fn seal(&self, plain: &[u8]) -> Option<Vec<u8>> {
        let (mut nonce, mut tag) = ([0; NONCE], [0; TAG]);
        openssl::rand::rand_bytes(&mut nonce).ok()?;
        let cipher = Cipher::aes_256_gcm();
        let sealed = encrypt_aead(cipher, &self.key, Some(&nonce), &[], plain, &mut tag).ok()?;
        Some([&nonce[..], &tag, &sealed].concat())
    }

    /// What was sealed, if that was with this key.
    pub(crate) fn unseal(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_at_checked(NONCE)?;
        let (tag, sealed) = rest.split_at_checked(TAG)?;
        let cipher = Cipher::aes_256_gcm();
        decrypt_aead(cipher, &self.key, Some(nonce), &[], sealed, tag).ok()
    }
}

/// The machine that a pillar is for, where that is not this one.
pub struct Stranger {
    /// Its id.
    pub id: String,
    /// All of its grains. None of this machine's show.
    pub grains: Dict,
    /// Its `saltenv` and `pillarenv`.
    pub options: Dict,
    /// What its job's `pillar=` gave.
    pub overrides: Option<Dict>,
}

impl Minion {
    /// Renders the pillar of another machine from this minion's pillar roots, as a master does. The
    /// functions that its templates call run here, under this minion's policy.
    ///
    /// It also gives the secrets in that pillar, among them those that were stored encrypted.
    pub fn pillar_for(&self, stranger: Stranger) -> Result<(Dict, Vec<Value>)> {
        let options = stranger.options.copy();
        options.update(&dict! { "id" => stranger.id, "file_client" => "local" });
        let minion = Self {
            config: Arc::new(self.config.with(&options)),
            given_grains: Some(stranger.grains),
            ..self.clone()
        };
        let caller = Caller::author(Arc::new(Job::new(&minion, &Request::new("pillar.items"))?));
        let pillar = Pillar::new(stranger.overrides, None).compile(&caller)?;
        caller.job.machine.finish()?;
        let secrets = caller.job.secrets_in(&pillar.clone().into());
        Ok((pillar, secrets))
    }

    /// The file of its Python interpreter, if that is installed where no other user can change it.
    pub fn interpreter_file(&self) -> Result<PathBuf, Error> {
        interpreter::find(&self.config)
    }
}
