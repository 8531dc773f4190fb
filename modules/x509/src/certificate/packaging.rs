//! A certificate and its chain as a file.

use saltern_sdk::x509::Archive;
use saltern_sdk::{Args, Result, bail};

use crate::destination::{Findings, Payload};
use crate::material::{Bundle, Container, Key, Material};
use crate::objects::{Certificate, Object, pkcs7};
use crate::{key, pem};

/// The findings that a new packaging puts right, with no new certificate.
pub const FINDINGS: [&str; 3] = ["additional_certs", "encoding", "pkcs12_friendlyname"];

#[derive(Args)]
pub struct Packaging {
    /// How the certificate is stored. `pkcs12` holds its private key too.
    #[arg(default = "pem")]
    pub encoding: Container,
    /// Certificates that follow it, such as its CA's.
    append_certs: Vec<Material>,
    /// Encrypt PKCS#12 with this.
    pub pkcs12_passphrase: Option<String>,
    /// Encrypt PKCS#12 with the 3DES that older systems need.
    pkcs12_encryption_compat: bool,
    /// The certificate's name inside PKCS#12.
    pkcs12_friendlyname: Option<String>,
}

impl Packaging {
    /// Reads the chain, and fails if [`Self::pack`] would, so that nothing is signed in vain.
    pub fn chain(&self, key: Option<&Key>) -> Result<Vec<Vec<u8>>> {
        match self.encoding {
            Container::Der if !self.append_certs.is_empty() => {
                bail!("Cannot encode a certificate chain in DER")
            }
            Container::Pkcs12 if key.is_none() => bail!(
                "Creating a PKCS12-encoded certificate without embedded private key is unsupported"
            ),
            _ => self
                .append_certs
                .iter()
                .map(|certificate| Ok(certificate.certificate()?.signed.der))
                .collect(),
        }
    }

    pub fn compare(&self, current: &Bundle, chain: &[Vec<u8>], findings: &mut Findings) {
        if current.container != self.encoding {
            findings.note("encoding", self.encoding.word());
        } else if self.encoding == Container::Pkcs12
            && current.friendly_name != self.friendly_name()
        {
            findings.note("pkcs12_friendlyname", self.friendly_name());
        }
        findings.note_if(
            !current
                .chain
                .iter()
                .map(|certificate| &certificate.signed.der)
                .eq(chain),
            "additional_certs",
            true,
        );
    }

    pub fn pack(
        &self,
        certificate: &Certificate,
        chain: Vec<Vec<u8>>,
        key: Option<&Key>,
    ) -> Result<Payload> {
        let certificates = [vec![certificate.signed.der.clone()], chain].concat();
        match self.encoding {
            Container::Pem => Payload::text(
                &certificates
                    .iter()
                    .map(|der| pem::encode(Certificate::LABEL, der))
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
            Container::Der => Payload::binary(&certificate.signed.der),
            Container::Pkcs7Pem => {
                Payload::text(&pem::encode(pkcs7::LABEL, &pkcs7::encode(&certificates)))
            }
            Container::Pkcs7Der => Payload::binary(&pkcs7::encode(&certificates)),
            Container::Pkcs12 => {
                let format = key::pkcs12(
                    Archive {
                        certificates,
                        friendly_name: self.friendly_name(),
                    },
                    self.pkcs12_encryption_compat,
                );
                let content = key
                    .ok_or("PKCS#12 needs the private key")?
                    .handle
                    .save(&format, self.pkcs12_passphrase.as_deref())?;
                Ok(Payload {
                    content,
                    is_text: false,
                })
            }
        }
    }

    fn friendly_name(&self) -> Option<String> {
        self.pkcs12_friendlyname
            .clone()
            .filter(|name| !name.is_empty())
    }
}
