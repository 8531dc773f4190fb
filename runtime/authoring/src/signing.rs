//! Keys and signatures, in minisign's formats. The manifest is in the component, so both are signed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use minisign::{KeyPair, PublicKey, SecretKey};
use saltern_minion::ModuleFile;

use crate::{describe, files};

/// What opens a secret key.
#[non_exhaustive]
pub enum Password {
    /// One that is typed at the terminal, if the key has any.
    Ask,
    /// This one. A new key with an empty password is not encrypted.
    Given(String),
}

impl Password {
    /// The first line of a file.
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        Ok(Self::Given(text.lines().next().unwrap_or_default().into()))
    }

    fn given(self) -> Option<String> {
        match self {
            Self::Ask => None,
            Self::Given(text) => Some(text),
        }
    }
}

/// A secret key that signs modules.
pub struct SigningKey(KeyPair);

impl SigningKey {
    /// Makes a key at `path`, and its public half beside it as `.pub`. Neither replaces a file.
    pub fn create(path: &Path, password: Password) -> Result<Self> {
        let public_path = path.with_extension("pub");
        if let Some(taken) = [path, &public_path].into_iter().find(|it| it.exists()) {
            return Err(anyhow!(
                "{} exists already: choose another name for the new key",
                taken.display()
            ));
        }
        let create = || {
            let given = password.given();
            if given.as_deref() == Some("") {
                let pair = KeyPair::generate_unencrypted_keypair()?;
                return anyhow::Ok((pair.sk.to_box(Some("minisign secret key"))?, pair));
            }
            // The pair comes back locked, so signing with it takes the password once more.
            let KeyPair { pk, sk } = KeyPair::generate_encrypted_keypair(given.clone())?;
            let stored = sk.to_box(None)?;
            let sk = stored.clone().into_secret_key(given)?;
            Ok((stored, KeyPair { pk, sk }))
        };
        let cannot = || format!("cannot make the key {}", path.display());
        let (stored, pair) = create().with_context(cannot)?;
        files::at(path)
            .create(&stored.to_bytes(), 0o600)
            .with_context(cannot)?;
        if public_path != path {
            files::write(&public_path, pair.pk.to_box()?.to_bytes())?;
        }
        Ok(Self(pair))
    }

    /// Reads a key that [`Self::create`] or `minisign -G` made.
    pub fn open(path: &Path, password: Password) -> Result<Self> {
        let text = files::read_text(path)?;
        let open = || {
            let stored = text.lines().nth(1).unwrap_or_default().trim();
            let sk = match &BASE64_STANDARD.decode(stored)?[..] {
                // The two zeros say that it is not encrypted. `minisign -W` leaves the checksum empty.
                key @ [_, _, 0, 0, ..] if key.ends_with(&[0; 32]) => SecretKey::from_bytes(key)?,
                [_, _, 0, 0, ..] => SecretKey::from_unencrypted_box(text.clone().into())?,
                _ => SecretKey::from_box(text.clone().into(), password.given())?,
            };
            anyhow::Ok(KeyPair {
                pk: PublicKey::from_secret_key(&sk)?,
                sk,
            })
        };
        open()
            .map(Self)
            .with_context(|| format!("cannot open the secret key {}", path.display()))
    }

    /// The public half, as the policy's `signers` takes it.
    pub fn public(&self) -> String {
        self.0.pk.to_base64()
    }

    /// Signs the module that was read from `path`, and gives the signature's path.
    pub fn sign(&self, module: &ModuleFile, path: &Path) -> Result<PathBuf> {
        let comment = format!("Saltern module {}", describe::release(module.manifest()));
        self.write_signature(module.bytes(), &comment, path)
    }

    /// Signs the `bytes` of the Python file or the wheel at `path`. As with `minisign -S`, the signature names the file.
    pub fn sign_python(&self, bytes: &[u8], path: &Path) -> Result<PathBuf> {
        let name = path.file_name().unwrap_or_default().display();
        let comment = format!("Saltern Python\tfile:{name}");
        self.write_signature(bytes, &comment, path)
    }

    fn write_signature(&self, bytes: &[u8], comment: &str, path: &Path) -> Result<PathBuf> {
        let signature = minisign::sign(Some(&self.0.pk), &self.0.sk, bytes, Some(comment), None)?;
        let path = ModuleFile::signature_path(path);
        files::write(&path, signature.to_bytes())?;
        Ok(path)
    }
}
