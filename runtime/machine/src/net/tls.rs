//! Whom a connection trusts, and which certificate it presents.

use std::io;
use std::path::Path;
use std::sync::Arc;

use openssl::pkey::{PKey, Private};
use openssl::ssl::SslContextBuilder;
use openssl::x509::X509;
use saltern_policy::Signing;
use ureq::tls::{self, ClientCert, RootCerts, TlsConfig, TlsProvider};

use super::Network;
use crate::{Call, Content, Error, Result, file};

/// The largest file of certificates that is read, and the most that is read of a folder.
const MAX_BUNDLE: u64 = 4 << 20;

/// By default a server must have a certificate that the minion trusts, and is shown none.
#[derive(Clone, Default)]
pub struct Tls {
    /// Whether any certificate will do.
    pub trusts_anyone: bool,
    authorities: Option<Arc<Vec<X509>>>,
    identity: Option<(Vec<X509>, PKey<Private>)>,
    size: u64,
}

impl Tls {
    /// Trusts the authorities in a PEM file, in place of the minion's. Each call adds to them. Needs `read`.
    pub fn trust(&mut self, call: &Call, ca_bundle: &Path) -> Result<()> {
        let (authorities, size) = read_certificates(call, ca_bundle)?;
        self.add(authorities, size);
        Ok(())
    }

    /// The same for those files of a folder that OpenSSL would look at.
    pub fn trust_folder(&mut self, call: &Call, folder: &Path) -> Result<()> {
        let (mut authorities, mut size) = (Vec::new(), 0);
        for (name, _) in file::list(call, folder)? {
            if !name.to_str().is_some_and(is_hashed_name) {
                continue;
            }
            let (found, bytes) = match read_certificates(call, &folder.join(name)) {
                Err(error) if error.is_not_found() => continue,
                read => read?,
            };
            authorities.extend(found);
            size += bytes;
            if size > MAX_BUNDLE {
                return Err(unusable(folder, "it holds too many certificates"));
            }
        }
        self.add(authorities, size);
        Ok(())
    }

    /// The same for certificates in PEM form, or for one in DER form.
    pub fn trust_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let found = (X509::from_der(bytes).map(|one| vec![one])).or_else(|_| certificates(bytes));
        let found = found.map_err(|error| Error::io("trust", "what was given", error))?;
        self.add(found, bytes.len() as u64);
        Ok(())
    }

    fn add(&mut self, authorities: Vec<X509>, size: u64) {
        Arc::make_mut(self.authorities.get_or_insert_default()).extend(authorities);
        self.size += size;
    }

    /// Presents the chain in `certificate`. Needs `read`, and `use-key` on `key`. A key that is not
    /// encrypted takes any `passphrase`.
    pub fn identify(
        &mut self,
        call: &Call,
        certificate: &Path,
        key: &Path,
        passphrase: &[u8],
    ) -> Result<()> {
        let (chain, size) = read_certificates(call, certificate)?;
        let (path, content) = file::open_key(call, key)?;
        // A handshake signs what the server chooses, which no entry of `sign` allows.
        call.check_signing(&path, Signing::Other)?;
        let pem = whole(&content, key)?;
        // Without the callback, OpenSSL would ask the terminal for a passphrase.
        let answer = |mut room: &mut [u8]| Ok(io::Write::write(&mut room, passphrase).unwrap_or(0));
        let private =
            PKey::private_key_from_pem_callback(&pem, answer).map_err(|_| match passphrase {
                [] => unusable(key, "it holds no unencrypted private key in PEM form"),
                _ => unusable(
                    key,
                    "it holds no private key in PEM form with that passphrase",
                ),
            })?;
        if !chain[0].public_key().is_ok_and(|it| it.public_eq(&private)) {
            let cause = format!("it is not the key of {}", certificate.display());
            return Err(unusable(key, &cause));
        }
        self.identity = Some((chain, private));
        self.size += size;
        Ok(())
    }

    /// The bytes of all the certificates that it has been given.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether nothing has taken the place of the minion's authorities.
    pub(super) fn trusts_minions(&self) -> bool {
        self.authorities.is_none()
    }

    pub(super) fn for_http(&self, network: &Network) -> io::Result<TlsConfig> {
        let convert = |all: &[X509]| {
            let one = |it: &X509| Ok(tls::Certificate::from_der(&it.to_der()?).to_owned());
            all.iter().map(one).collect::<io::Result<Vec<_>>>()
        };
        let authorities = match &self.authorities {
            None if !self.trusts_anyone => network.authorities()?.map(Arc::new),
            own => own.clone(),
        };
        let roots = match authorities {
            Some(authorities) => RootCerts::new_with_certs(&convert(&authorities)?),
            None => RootCerts::PlatformVerifier,
        };
        let identity = self.identity.as_ref().map(|(chain, key)| {
            let key = tls::PrivateKey::from_pem(&key.private_key_to_pem_pkcs8()?);
            let key = key.map_err(io::Error::other)?;
            io::Result::Ok(ClientCert::new_with_certs(&convert(chain)?, key))
        });
        let config = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(roots)
            .client_cert(identity.transpose()?)
            .disable_verification(self.trusts_anyone);
        Ok(config.build())
    }

    /// Has `context` trust its authorities.
    pub(super) fn trust_in(&self, context: &mut SslContextBuilder) -> io::Result<()> {
        let own = self.authorities.iter().flat_map(|all| all.iter().cloned());
        add_all(context, own)
    }

    /// Has `context` present its certificate.
    pub(super) fn identify_in(&self, context: &mut SslContextBuilder) -> io::Result<()> {
        if let Some((chain, key)) = &self.identity {
            context.set_certificate(&chain[0])?;
            context.set_private_key(key)?;
            (chain[1..].iter()).try_for_each(|it| context.add_extra_chain_cert(it.clone()))?;
        }
        Ok(())
    }
}

impl Network {
    /// `None` stands for the system's.
    fn authorities(&self) -> io::Result<Option<Vec<X509>>> {
        let Some(path) = &self.ca_bundle else {
            return Ok(None);
        };
        let read = std::fs::read(path).and_then(|pem| certificates(&pem));
        let cannot = |error| Error::io("use the option ca_bundle,", path.display(), error);
        read.map(Some)
            .map_err(|error| io::Error::other(cannot(error)))
    }

    /// Has `context` trust the minion's authorities.
    pub(super) fn trust_in(&self, context: &mut SslContextBuilder) -> io::Result<()> {
        match self.authorities()? {
            Some(authorities) => add_all(context, authorities),
            None => Ok(context.set_default_verify_paths()?),
        }
    }
}

fn add_all(
    context: &mut SslContextBuilder,
    authorities: impl IntoIterator<Item = X509>,
) -> io::Result<()> {
    let store = context.cert_store_mut();
    Ok((authorities.into_iter()).try_for_each(|it| store.add_cert(it))?)
}

/// Such as `5ed36f99.0`.
fn is_hashed_name(name: &str) -> bool {
    name.split_once('.').is_some_and(|(hash, number)| {
        hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok() && number.parse::<u32>().is_ok()
    })
}

/// The host keeps only the certificates, so a key in the same file needs no `read-key`.
fn read_certificates(call: &Call, path: &Path) -> Result<(Vec<X509>, u64)> {
    let pem = whole(&file::open(call, path)?, path)?;
    let found = certificates(&pem).map_err(|error| Error::io("use", path.display(), error))?;
    Ok((found, pem.len() as u64))
}

fn whole(content: &Content, path: &Path) -> Result<Vec<u8>> {
    match content.size() > MAX_BUNDLE {
        true => Err(unusable(path, "it is too large for a PEM file")),
        false => Ok(content.bytes_for_host()?.into_owned()),
    }
}

/// At least one.
fn certificates(pem: &[u8]) -> io::Result<Vec<X509>> {
    let found = X509::stack_from_pem(pem).ok().filter(|all| !all.is_empty());
    found.ok_or_else(|| io::Error::other("it holds no certificate in PEM form"))
}

fn unusable(path: &Path, cause: &str) -> Error {
    Error::io("use", path.display(), io::Error::other(cause))
}
