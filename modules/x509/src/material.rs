//! Keys, certificates, requests and revocation lists as arguments: a path, or the thing itself.

use std::rc::Rc;

use saltern_sdk::content::Algorithm;
use saltern_sdk::x509::{self, PrivateKey, PublicParts, Unreadable};
use saltern_sdk::{Arg, Bytes, Content, Error, Result, Value, ValueExt, bail, choice, file};
use serde::{Serialize, Serializer};

use crate::fields::Encoding;
use crate::objects::{Certificate, Object, PublicKey, Request, pkcs7};
use crate::pem;

/// A file's path, or its contents as PEM, base64, hex or bytes.
#[derive(Clone, PartialEq)]
pub enum Material {
    Path(String),
    Bytes(Vec<u8>),
}

impl Arg for Material {
    const TYPE: &'static str = "path or text";

    fn from_value(value: Value) -> Result<Self> {
        if let Some(bytes) = value.to_bytes() {
            return Ok(Self::Bytes(bytes));
        }
        let text = String::from_value(value)?;
        if pem::is_pem(text.as_bytes()) {
            return Ok(Self::Bytes(text.into()));
        }
        if text.starts_with('/') {
            return Ok(Self::Path(text));
        }
        let decoded = match text.strip_prefix("b64:") {
            Some(encoded) => pem::from_base64(encoded),
            None => pem::from_hex(&text).or_else(|| pem::from_base64(&text)),
        };
        // The text may be a damaged key, so the message does not repeat it.
        Ok(Self::Bytes(decoded.ok_or(
            "expected an absolute path, or PEM, base64 or hex",
        )?))
    }
}

impl Serialize for Material {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Path(path) => path.serialize(serializer),
            Self::Bytes(bytes) => Bytes(bytes.clone()).serialize(serializer),
        }
    }
}

choice! {
    /// How a certificate and its chain are stored.
    pub enum Container { Pem = "pem", Der = "der", Pkcs7Pem = "pkcs7_pem", Pkcs7Der = "pkcs7_der", Pkcs12 = "pkcs12" }
}

/// The certificates of one file.
pub struct Bundle {
    pub certificate: Certificate,
    pub chain: Vec<Certificate>,
    pub container: Container,
    pub friendly_name: Option<String>,
}

/// A private key on the host, with its public half.
#[derive(Clone)]
pub struct Key {
    pub handle: Rc<PrivateKey>,
    pub public: PublicKey,
}

impl Key {
    pub fn new(handle: PrivateKey) -> Result<Self> {
        let public = PublicKey::parse(&handle.public_key())
            .ok_or("The private key is of an unknown kind")?;
        Ok(Self {
            handle: Rc::new(handle),
            public,
        })
    }

    pub fn check_belongs_to(&self, ca: &Certificate) -> Result<()> {
        if self.public != ca.public_key {
            bail!("Signing private key does not match the certificate's public key");
        }
        Ok(())
    }
}

impl Material {
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Path(path) => Some(path),
            Self::Bytes(_) => None,
        }
    }

    /// What a message calls it.
    pub fn place(&self) -> &str {
        self.path().unwrap_or("the given text")
    }

    /// All of its bytes, private keys too.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Path(path) => file::open(path)?.to_bytes(),
            Self::Bytes(bytes) => Ok(bytes.clone()),
        }
    }

    /// What it holds besides private keys.
    pub fn public_parts(
        &self,
        passphrase: Option<&str>,
    ) -> Result<Result<PublicParts, Unreadable>> {
        let content = match self {
            Self::Path(path) => file::open(path)?,
            Self::Bytes(bytes) if pem::is_pem(bytes) => {
                return Ok(Ok(PublicParts::Plain(bytes.clone())));
            }
            Self::Bytes(bytes) => Content::from_bytes(bytes)?,
        };
        x509::without_keys(&content, passphrase)
    }

    /// The first `T` in it, if any, and its encoding.
    pub fn find<T: Object>(&self) -> Result<Option<(T, Encoding)>> {
        let Ok(PublicParts::Plain(bytes)) = self.public_parts(None)? else {
            return Ok(None);
        };
        if let Some(object) = T::parse(&bytes) {
            return Ok(Some((object, Encoding::Der)));
        }
        // The older labels are `NEW CERTIFICATE REQUEST` and `RSA PUBLIC KEY`.
        let block = pem::blocks(&bytes)
            .into_iter()
            .find(|block| block.label.ends_with(T::LABEL));
        Ok(block
            .and_then(|block| T::parse(&block.der))
            .map(|object| (object, Encoding::Pem)))
    }

    pub fn load<T: Object>(&self) -> Result<T> {
        Ok(self
            .find()?
            .ok_or_else(|| self.unreadable(T::NOUN, Unreadable::Unrecognized))?
            .0)
    }

    /// Its certificates, in whichever container they are.
    pub fn bundle(&self, passphrase: Option<&str>) -> Result<Result<Bundle, Unreadable>> {
        let (certificates, container, friendly_name) = match self.public_parts(passphrase)? {
            Err(reason) => return Ok(Err(reason)),
            Ok(PublicParts::Pkcs12(archive)) => (
                archive
                    .certificates
                    .iter()
                    .map(|der| Certificate::parse(der))
                    .collect(),
                Container::Pkcs12,
                archive.friendly_name,
            ),
            Ok(PublicParts::Plain(bytes)) => {
                let (certificates, container) = unpack(&bytes);
                (certificates, container, None)
            }
        };
        let mut certificates = certificates.unwrap_or_default().into_iter();
        let bundle = certificates.next().map(|certificate| Bundle {
            certificate,
            chain: certificates.collect(),
            container,
            friendly_name,
        });
        Ok(bundle.ok_or(Unreadable::Unrecognized))
    }

    /// Its first certificate.
    pub fn certificate(&self) -> Result<Certificate> {
        Ok(self
            .bundle(None)?
            .map_err(|reason| self.unreadable(Certificate::NOUN, reason))?
            .certificate)
    }

    fn try_key(&self, passphrase: Option<&str>) -> Result<Result<PrivateKey, Unreadable>> {
        match self {
            Self::Path(path) => Ok(PrivateKey::open(path, passphrase)?.map(|(key, _)| key)),
            Self::Bytes(bytes) => match pem::blocks(bytes)
                .iter()
                .find(|block| block.is_private_key())
            {
                Some(block) => PrivateKey::parse(block.text().as_bytes(), passphrase),
                None => PrivateKey::parse(bytes, passphrase),
            },
        }
    }

    pub fn key(&self, passphrase: Option<&str>) -> Result<Key> {
        Key::new(
            self.try_key(passphrase)?
                .map_err(|reason| self.unreadable("private key", reason))?,
        )
    }

    /// Its key, read through the module, so that what is saved of it can be returned to the caller.
    pub fn revealed_key(&self, passphrase: Option<&str>) -> Result<Key> {
        let key = Self::Bytes(self.bytes()?).try_key(passphrase)?;
        Key::new(key.map_err(|reason| self.unreadable("private key", reason))?)
    }

    /// The public key of whatever it is: a public or private key, a certificate or a request.
    pub fn public_key(&self, passphrase: Option<&str>) -> Result<PublicKey> {
        if let Some((key, _)) = self.find::<PublicKey>()? {
            return Ok(key);
        }
        if let Ok(bundle) = self.bundle(passphrase)? {
            return Ok(bundle.certificate.public_key);
        }
        if let Some((request, _)) = self.find::<Request>()? {
            return Ok(request.public_key);
        }
        match self.try_key(passphrase)? {
            Ok(key) => Ok(Key::new(key)?.public),
            Err(Unreadable::Unrecognized) => bail!(
                "Could not load {} as certificate, public key, private key or CSR",
                self.place()
            ),
            Err(reason) => Err(self.unreadable("private key", reason)),
        }
    }

    fn unreadable(&self, noun: &str, reason: Unreadable) -> Error {
        let cause = match reason {
            Unreadable::Unrecognized => "It holds none in a known encoding.",
            Unreadable::PassphraseMissing => "Private key is encrypted. Please provide a password.",
            Unreadable::PassphraseWrong => "Bad decrypt - is the password correct?",
            Unreadable::PassphraseUnneeded => {
                "Private key is unencrypted. Please remove the password."
            }
        };
        Error::Failed(format!(
            "Could not load a {noun} from {}. {cause}",
            self.place()
        ))
    }
}

fn unpack(bytes: &[u8]) -> (Option<Vec<Certificate>>, Container) {
    if let Some(certificate) = Certificate::parse(bytes) {
        return (Some(vec![certificate]), Container::Der);
    }
    if let Some(certificates) = pkcs7::decode(bytes) {
        return (Some(certificates), Container::Pkcs7Der);
    }
    let blocks = pem::blocks(bytes);
    if let Some(block) = blocks.first().filter(|block| block.label == pkcs7::LABEL) {
        return (pkcs7::decode(&block.der), Container::Pkcs7Pem);
    }
    let certificates = blocks
        .iter()
        .filter(|block| block.label == Certificate::LABEL);
    (
        certificates
            .map(|block| Certificate::parse(&block.der))
            .collect(),
        Container::Pem,
    )
}

pub fn hash(algorithm: Algorithm, bytes: &[u8]) -> Result<Vec<u8>> {
    hex::decode(Content::from_bytes(bytes)?.hash(algorithm)?).map_err(Error::failed)
}
