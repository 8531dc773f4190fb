//! The files in `pki_dir`: this minion's key pair, and the master's key that it trusts.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Rsa;
use saltern_config::Config;
use saltern_minion::{Fingerprint, PublicPem};
use saltern_value::Value;

use crate::error::{Error, Result};
use crate::options::{Address, Options};
use crate::{crypto, store};

/// This minion's identity, and the algorithms that it asks for.
pub(crate) struct Keys {
    folder: PathBuf,
    private: PKey<Private>,
    /// A master compares keys as text, so this is `minion.pub`'s own, not a new encoding.
    pub(crate) public: PublicPem,
    pub(crate) token: Vec<u8>,
    encryption: MessageDigest,
    signing: MessageDigest,
}

/// A master's public key.
pub(crate) struct MasterKey {
    pub(crate) pem: PublicPem,
    pub(crate) key: PKey<Public>,
}

impl MasterKey {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let pem = PublicPem::new(bytes);
        let key = PKey::public_key_from_pem(pem.text().as_bytes())
            .map_err(|_| Error::invalid("it is not a public key in PEM form"))?;
        Ok(Self { pem, key })
    }

    /// What the releases of `salt-key` print for it.
    pub(crate) fn fingerprints(&self, config: &Config) -> Result<String> {
        let both = (self.pem).fingerprints(Fingerprint::OfMaster, &config.text("hash_type"));
        both.map_err(Error::local)
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let parse = |bytes: Vec<u8>| Self::parse(&bytes);
        let key = store::read(path)?.map(parse).transpose();
        key.map_err(|error| Error::file("use", path, error))
    }
}

impl Keys {
    /// Reads the key pair, after making it if there is none.
    pub(crate) fn load(config: &Config) -> Result<Self> {
        let algorithm = |option, scheme| {
            crypto::digest_of(scheme, &config.text(option)).ok_or_else(|| {
                Error::Local(format!(
                    "Set `{option}` to {scheme}-SHA1 or {scheme}-SHA224"
                ))
            })
        };
        let folder = config.pki_dir();
        let private = private_key(&folder.join("minion.pem"), config)?;
        Ok(Self {
            encryption: algorithm("encryption_algorithm", "OAEP")?,
            signing: algorithm("signing_algorithm", "PKCS1v15")?,
            public: public_key(&folder.join("minion.pub"), &private)?,
            token: crypto::token(&private)?,
            private,
            folder,
        })
    }

    /// What a master encrypted to this minion.
    pub(crate) fn decrypt(&self, text: &Value) -> Result<Vec<u8>> {
        let text = text.as_bytes().unwrap_or_default();
        crypto::decrypt(&self.private, self.encryption, text)
            .map_err(|_| Error::invalid("the reply is not encrypted to this minion's key"))
    }

    /// Whether `signer` signed `bytes`, with the algorithm that this minion asks for.
    pub(crate) fn verifies(&self, signer: &MasterKey, bytes: &[u8], signature: &[u8]) -> bool {
        crypto::verifies(&signer.key, self.signing, bytes, signature)
    }

    pub(crate) fn master_path(&self) -> PathBuf {
        self.folder.join("minion_master.pub")
    }

    /// The master's key, if one was saved or preseeded.
    pub(crate) fn master(&self) -> Result<Option<MasterKey>> {
        MasterKey::read(&self.master_path())
    }

    /// Decides whether to trust the key that a master offers, and saves it if it is new.
    pub(crate) fn trust(
        &self,
        config: &Config,
        master: &Address,
        offered: &MasterKey,
        reply: &Value,
    ) -> Result<()> {
        let hash = config.text("hash_type");
        let finger = offered.fingerprints(config)?;
        let wanted = config.text("master_finger").trim().to_lowercase();
        if !wanted.is_empty() && !offered.pem.has_fingerprint(&hash, &wanted) {
            return Err(Error::Untrusted(format!(
                "The master {master} has the key {finger}, but master_finger is {wanted}. \
                 Compare them with `salt-key -F` on the master"
            )));
        }
        let is_vouched_for = config.flag("verify_master_pubkey_sign");
        if is_vouched_for {
            self.check_voucher(config, master, offered, reply)?;
        }
        let path = self.master_path();
        match self.master()? {
            Some(known) if known.key.public_eq(&offered.key) => Ok(()),
            Some(known) if !is_vouched_for => Err(Error::Untrusted(format!(
                "The master {master} has the key {finger}, but this minion trusts {}. \
                 If the master's key was changed on purpose, remove {}",
                known.fingerprints(config)?,
                path.display()
            ))),
            _ => store::replace(&path, (offered.pem.text() + "\n").as_bytes(), 0o644),
        }
    }

    fn check_voucher(
        &self,
        config: &Config,
        master: &Address,
        offered: &MasterKey,
        reply: &Value,
    ) -> Result<()> {
        let path = (self.folder).join(config.text("master_sign_key_name") + ".pub");
        let signer = MasterKey::read(&path)?.ok_or_else(|| {
            let cause = "verify_master_pubkey_sign needs it. Copy it from the master";
            Error::file("find", &path, cause)
        })?;
        let signature = BASE64_STANDARD.decode(reply.text("pub_sig").trim());
        let signature = signature.unwrap_or_default();
        // Releases differ in whether the text that they sign is the text that they send.
        let texts = [reply.text("pub_key"), offered.pem.text()];
        if (texts.iter()).any(|text| self.verifies(&signer, text.as_bytes(), &signature)) {
            return Ok(());
        }
        Err(Error::Untrusted(format!(
            "The key of the master {master} is not signed by {}. Check master_sign_pubkey on the master",
            path.display()
        )))
    }
}

fn private_key(path: &Path, config: &Config) -> Result<PKey<Private>> {
    if !path.exists() {
        let bits = config.count("keysize").unwrap_or(0).clamp(2048, 16384);
        let pem = Rsa::generate(bits as u32)?.private_key_to_pem()?;
        store::create(path, &pem, 0o400)?;
        tracing::info!("Made a new key in {}", path.display());
    }
    let bytes = store::read(path)?.unwrap_or_default();
    // Without the callback, OpenSSL would ask the terminal for a passphrase.
    PKey::private_key_from_pem_callback(&bytes, |_| Ok(0))
        .ok()
        .filter(|key| key.rsa().is_ok())
        .ok_or_else(|| {
            let cause = "it is not an unencrypted RSA key in PEM form. \
                         Restore it, or remove it and have the master accept a new one";
            Error::file("use", path, cause)
        })
}

fn public_key(path: &Path, private: &PKey<Private>) -> Result<PublicPem> {
    if let Some(bytes) = store::read(path)? {
        match MasterKey::parse(&bytes) {
            Ok(found) if found.key.public_eq(private) => return Ok(found.pem),
            _ => tracing::warn!(
                "{} is not the public half of minion.pem, so it is written anew",
                path.display()
            ),
        }
    }
    let pem = private.public_key_to_pem()?;
    store::replace(path, &pem, 0o644)?;
    Ok(PublicPem::new(&pem))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use saltern_value::dict;

    use super::*;

    #[test]
    fn a_key_is_the_same_however_it_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let options = dict! { "root_dir" => folder.path().to_str() };
        let config = Config::from_options(folder.path(), &options);
        let sent = Keys::load(&config).unwrap().public.text();
        let files = ["minion.pem", "minion.pub"].map(|name| config.pki_dir().join(name));
        let texts = files.clone().map(|path| fs::read_to_string(path).unwrap());
        let manglers: [fn(&str) -> String; 4] = [
            |text| text.trim_end().into(),
            |text| text.replace('\n', "\r\n"),
            |text| format!("{text}\n\n"),
            |text| format!("\u{feff}{text}"),
        ];
        for mangle in manglers {
            for (path, text) in files.iter().zip(&texts) {
                store::replace(path, mangle(text).as_bytes(), 0o600).unwrap();
            }
            assert_eq!(Keys::load(&config).unwrap().public.text(), sent);
        }
    }
}
