//! A private key that a certificate's state keeps too: one in the certificate's own file, or the
//! older `managed_private_key`.

use saltern_sdk::x509::KeyFormat;
use saltern_sdk::{Arg, Args, Map, Result, bail};

use super::order::{Keys, Order};
use crate::destination::{Destination, FileArgs, Findings, Payload};
use crate::key::{self, Wanted};
use crate::material::{Key, Material};

/// The key of `managed_private_key`, as it is now.
pub struct ManagedKey {
    wanted: Wanted,
    file: Destination,
    pub is_in_certificate: bool,
    findings: Findings,
    kept: Option<Key>,
    /// Arguments that nothing uses.
    pub unused: Vec<String>,
}

impl ManagedKey {
    /// Examines the key that `arguments` describe, and makes it the one that `order` is for.
    pub fn observe(
        mut arguments: Map,
        certificate: &Destination,
        order: &mut Order,
    ) -> Result<Self> {
        let path = Option::<String>::from_value(arguments.swap_remove("name").unwrap_or_default())?
            .unwrap_or_else(|| certificate.path.clone());
        let is_in_certificate = path == certificate.path;
        let wanted = Wanted::take(&mut arguments)?;
        let file = Destination::observe(path, FileArgs::take(&mut arguments)?)?.for_key();
        let (findings, kept) = wanted.examine(&file)?;
        order.private_key = Some(Material::Path(file.path.clone()));
        let unused = arguments
            .keys()
            .map(|key| format!("managed_private_key:{key}"))
            .collect();
        Ok(Self {
            wanted,
            file,
            is_in_certificate,
            findings,
            kept,
            unused,
        })
    }

    /// The key, if its file is as it should be.
    pub fn settled(&self) -> Option<&Key> {
        self.kept
            .as_ref()
            .filter(|_| self.findings.changes.is_empty())
    }

    /// `key` in each of the parts that `order` gives this file.
    pub fn keys(&self, key: &Key, order: &Order) -> Keys {
        let signs =
            order.signing_private_key.as_ref().and_then(Material::path) == Some(&self.file.path);
        Keys {
            subject: Some(key.clone()),
            signing: signs.then(|| key.clone()),
        }
    }

    /// The key for a new certificate. `new` asks for a fresh one each time.
    pub fn for_renewal(&self) -> Result<Key> {
        self.file.check(Some(&key::secret_sample()?))?;
        self.kept
            .clone()
            .filter(|_| !self.wanted.new)
            .map_or_else(|| self.wanted.generate(), Ok)
    }

    /// Stores `key`, now that it has its `certificate`, and gives the contents of the certificate's file.
    pub fn store(&self, key: &Key, certificate: Payload) -> Result<Payload> {
        if self.is_in_certificate {
            return self.wanted.store(key, &text_of(&certificate)?);
        }
        if self.settled().is_none_or(|old| old.public != key.public) {
            let neighbours = self.file.neighbours(&[crate::pem::PRIVATE_KEY])?;
            _ = self
                .file
                .write(&self.wanted.store(key, "")?.among(&neighbours)?)?;
        }
        Ok(certificate)
    }
}

/// The passphrase of the key that `order` reads from the file at `path`, if it reads one there.
pub fn shared<'a>(order: &'a Order, path: &str) -> Option<Option<&'a str>> {
    let is_there = |key: &Option<Material>| key.as_ref().and_then(Material::path) == Some(path);
    if order.signing_cert.is_none() && is_there(&order.signing_private_key) {
        return Some(order.signing_private_key_passphrase.as_deref());
    }
    is_there(&order.private_key).then_some(order.private_key_passphrase.as_deref())
}

/// One file of `key` and then `certificate`.
pub fn join(key: &Key, passphrase: Option<&str>, certificate: &Payload) -> Result<Payload> {
    Ok(Payload {
        content: key
            .handle
            .save(&KeyFormat::Pem(text_of(certificate)?), passphrase)?,
        is_text: true,
    })
}

fn text_of(certificate: &Payload) -> Result<String> {
    if !certificate.is_text {
        bail!("Only PEM can hold a certificate after its key. Give the key a file of its own.");
    }
    Ok(String::from_utf8_lossy(&certificate.content.to_bytes()?).into_owned())
}
