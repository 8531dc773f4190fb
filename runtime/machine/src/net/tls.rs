//! Whom a connection trusts, and which certificate it presents.

use std::io;
use std::path::Path;

use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslConnector, SslMethod, SslVerifyMode};
use openssl::x509::X509;
use openssl::x509::store::X509StoreBuilder;
use saltern_policy::Signing;
use ureq::tls::{self, ClientCert, RootCerts, TlsConfig, TlsProvider};

use super::Network;
use crate::{Call, Content, Error, Result, file};

/// The largest file of certificates that is read.
const MAX_BUNDLE: u64 = 4 << 20;

/// By default a server must have a certificate that the minion trusts, and is shown none.
#[derive(Clone, Default)]
pub struct Tls {
    /// Whether any certificate will do.
    pub trusts_anyone: bool,
    authorities: Option<Vec<X509>>,
    identity: Option<(Vec<X509>, PKey<Private>)>,
}

impl Tls {
    /// Trusts only the authorities in a PEM file. Needs `read`. Gives the bytes that it now holds more.
    pub fn trust(&mut self, call: &Call, ca_bundle: &Path) -> Result<u64> {
        let (authorities, size) = read_certificates(call, ca_bundle)?;
        self.authorities = Some(authorities);
        Ok(size)
    }

    /// Presents the chain in `certificate`. Needs `read`, and `use-key` on `key`. Gives the same.
    pub fn identify(&mut self, call: &Call, certificate: &Path, key: &Path) -> Result<u64> {
        let (chain, size) = read_certificates(call, certificate)?;
        let (path, content) = file::open_key(call, key)?;
        // A handshake signs what the server chooses, which no entry of `sign` allows.
        call.check_signing(&path, Signing::Other)?;
        let pem = whole(&content, key)?;
        // Without the callback, OpenSSL would ask the terminal for a passphrase.
        let private = PKey::private_key_from_pem_callback(&pem, |_| Ok(0))
            .map_err(|_| unusable(key, "it holds no unencrypted private key in PEM form"))?;
        if !chain[0].public_key().is_ok_and(|it| it.public_eq(&private)) {
            let cause = format!("it is not the key of {}", certificate.display());
            return Err(unusable(key, &cause));
        }
        self.identity = Some((chain, private));
        Ok(size)
    }

    /// `None` stands for the system's.
    fn authorities(&self, network: &Network) -> io::Result<Option<Vec<X509>>> {
        let (None, Some(path), false) = (&self.authorities, &network.ca_bundle, self.trusts_anyone)
        else {
            return Ok(self.authorities.clone());
        };
        let read = std::fs::read(path).and_then(|pem| certificates(&pem));
        let cannot = |error| Error::io("use the option ca_bundle,", path.display(), error);
        read.map(Some)
            .map_err(|error| io::Error::other(cannot(error)))
    }

    pub(super) fn for_http(&self, network: &Network) -> io::Result<TlsConfig> {
        let convert = |all: &[X509]| {
            let one = |it: &X509| Ok(tls::Certificate::from_der(&it.to_der()?).to_owned());
            all.iter().map(one).collect::<io::Result<Vec<_>>>()
        };
        let roots = match self.authorities(network)? {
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

    pub(super) fn for_stream(&self, network: &Network) -> io::Result<SslConnector> {
        let mut connector = SslConnector::builder(SslMethod::tls_client())?;
        if self.trusts_anyone {
            connector.set_verify(SslVerifyMode::NONE);
        }
        if let Some(authorities) = self.authorities(network)? {
            let mut store = X509StoreBuilder::new()?;
            (authorities.into_iter()).try_for_each(|it| store.add_cert(it))?;
            connector.set_cert_store(store.build());
        }
        if let Some((chain, key)) = &self.identity {
            connector.set_certificate(&chain[0])?;
            connector.set_private_key(key)?;
            (chain[1..].iter()).try_for_each(|it| connector.add_extra_chain_cert(it.clone()))?;
        }
        Ok(connector.build())
    }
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
