//! The files in `pki_dir`: this minion's key pair, and the master's key that it trusts.

use std::io::ErrorKind;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Rsa;
use saltern_config::Config;
use saltern_minion::{Fingerprint, PublicPem};
use saltern_store::Folder;
use saltern_value::Value;

use crate::crypto;
use crate::error::{Error, Result};
use crate::options::{Address, Options};

const PRIVATE: &str = "minion.pem";
const PUBLIC: &str = "minion.pub";
const MASTER: &str = "minion_master.pub";

/// This minion's identity, and the algorithms that it asks for.
pub(crate) struct Keys {
    folder: Folder,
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

    fn read(folder: &Folder, name: &str) -> Result<Option<Self>> {
        let parse = |bytes: Vec<u8>| Self::parse(&bytes);
        let key = read(folder, name)?.map(parse).transpose();
        key.map_err(|error| Error::file("use", &folder.file(name).path(), error))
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
        let folder = Folder::ambient(config.pki_dir());
        let private = private_key(&folder, config)?;
        Ok(Self {
            encryption: algorithm("encryption_algorithm", "OAEP")?,
            signing: algorithm("signing_algorithm", "PKCS1v15")?,
            public: public_key(&folder, &private)?,
            token: crypto::token(&private)?,
            private,
            folder,
        })
    }

    /// False once `saltutil.regen_keys` or an operator has removed or replaced the pair.
    pub(crate) fn is_current(&self) -> bool {
        match self.folder.read_linked(PUBLIC) {
            Ok(found) => found.is_some_and(|it| PublicPem::new(&it).text() == self.public.text()),
            Err(_) => true,
        }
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
        self.folder.file(MASTER).path()
    }

    /// The master's key, if one was saved or preseeded.
    pub(crate) fn master(&self) -> Result<Option<MasterKey>> {
        MasterKey::read(&self.folder, MASTER)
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
            _ => publish(&self.folder, MASTER, (offered.pem.text() + "\n").as_bytes()),
        }
    }

    fn check_voucher(
        &self,
        config: &Config,
        master: &Address,
        offered: &MasterKey,
        reply: &Value,
    ) -> Result<()> {
        let name = config.text("master_sign_key_name") + ".pub";
        let path = self.folder.file(&name).path();
        let signer = MasterKey::read(&self.folder, &name)?.ok_or_else(|| {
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

fn read(folder: &Folder, name: &str) -> Result<Option<Vec<u8>>> {
    (folder.read_linked(name))
        .map_err(|error| Error::file("read", &folder.file(name).path(), error))
}

fn publish(folder: &Folder, name: &str, pem: &[u8]) -> Result<()> {
    let file = folder.file(name);
    (file.write(pem, 0o644)).map_err(|error| Error::file("write", &file.path(), error))
}

fn private_key(folder: &Folder, config: &Config) -> Result<PKey<Private>> {
    let file = folder.file(PRIVATE);
    let path = &file.path();
    if read(folder, PRIVATE)?.is_none() {
        let bits = config.count("keysize").unwrap_or(0).clamp(2048, 16384);
        let pem = Rsa::generate(bits as u32)?.private_key_to_pem()?;
        match file.create(&pem, 0o400) {
            Ok(()) => tracing::info!("Made a new key in {}", path.display()),
            // Another process has just made one.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(Error::file("write", path, error)),
        }
    }
    let bytes = read(folder, PRIVATE)?.unwrap_or_default();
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

fn public_key(folder: &Folder, private: &PKey<Private>) -> Result<PublicPem> {
    if let Some(bytes) = read(folder, PUBLIC)? {
        match MasterKey::parse(&bytes) {
            Ok(found) if found.key.public_eq(private) => return Ok(found.pem),
            _ => tracing::warn!(
                "{} is not the public half of minion.pem, so it is written anew",
                folder.file(PUBLIC).path().display()
            ),
        }
    }
    let pem = private.public_key_to_pem()?;
    publish(folder, PUBLIC, &pem)?;
    Ok(PublicPem::new(&pem))
}

#[cfg(test)]
mod tests {
    use saltern_value::dict;

    use super::*;

    #[test]
    fn a_key_is_the_same_however_it_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let options = dict! { "root_dir" => folder.path().to_str() };
        let config = Config::from_options(folder.path(), &options);
        let sent = Keys::load(&config).unwrap().public.text();
        let files =
            ["minion.pem", "minion.pub"].map(|name| Folder::ambient(config.pki_dir()).file(name));
        let texts = files
            .clone()
            .map(|file| std::io::read_to_string(file.open().unwrap()).unwrap());
        let manglers: [fn(&str) -> String; 4] = [
            |text| text.trim_end().into(),
            |text| text.replace('\n', "\r\n"),
            |text| format!("{text}\n\n"),
            |text| format!("\u{feff}{text}"),
        ];
        for mangle in manglers {
            for (file, text) in files.iter().zip(&texts) {
                file.write(mangle(text).as_bytes(), 0o600).unwrap();
            }
            assert_eq!(Keys::load(&config).unwrap().public.text(), sent);
        }
    }
}
