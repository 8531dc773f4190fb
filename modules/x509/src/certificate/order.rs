//! What a certificate should say, and the signing of it on this machine.

use saltern_sdk::x509::{self, CertificateDraft, Digest};
use saltern_sdk::{Args, Content, Map, Result, Value, bail, random, serde_json};
use serde::Serialize;

use crate::extensions::{self, Context, Place, Signer};
use crate::fields::{self, Date};
use crate::material::{Key, Material};
use crate::objects::{Certificate, Name, Object, PublicKey, Request};
use crate::{date, output, pem};

/// The arguments that a signing policy may override, and that a CA on another minion receives.
#[derive(Args, Clone, Serialize)]
pub struct Order {
    /// The key that signs: the CA's, or for a self-signed certificate its own.
    pub signing_private_key: Option<Material>,
    /// What decrypts `signing_private_key`.
    pub signing_private_key_passphrase: Option<String>,
    /// The CA's certificate. Without it, the certificate is self-signed.
    pub signing_cert: Option<Material>,
    /// The key that the certificate is for.
    pub private_key: Option<Material>,
    /// What decrypts `private_key`.
    #[arg(alias = "public_key_passphrase")]
    pub private_key_passphrase: Option<String>,
    /// The key that the certificate is for, if there is no `private_key`. A private key or a certificate will do.
    pub public_key: Option<Material>,
    /// A signing request. It gives the extensions that nothing else sets, and the key if nothing else does.
    pub csr: Option<Material>,
    /// The subject, as RFC 4514 text, a list of its parts or a map. It overrides `CN` and its kin.
    subject: Value,
    /// A number, or hex digits. By default it is random.
    pub serial_number: Value,
    /// When the certificate starts to be valid, in UTC. By default now.
    not_before: Option<Date>,
    /// When it ends. It overrides `days_valid`.
    pub not_after: Option<Date>,
    /// For how many days from now it is valid.
    #[arg(default = 365)]
    pub days_valid: f64,
    /// The hash under the signature.
    #[arg(default = "sha256", alias = "algorithm")]
    pub digest: String,
    /// A folder that gets a copy of each certificate, named by its serial number.
    copypath: Option<String>,
    /// Start the copy's name with the certificate's common name.
    prepend_cn: bool,
    /// The subject's attributes (`CN`, `O`, ...) and the extensions (`subjectAltName`, `keyUsage`, ...).
    #[arg(rest)]
    #[serde(skip)]
    pub fields: Map,
}

/// The keys of an [`Order`] that are already at hand, and need not be read from its files.
#[derive(Clone, Default)]
pub struct Keys {
    pub subject: Option<Key>,
    pub signing: Option<Key>,
}

/// An [`Order`] with its files read.
pub struct Prepared {
    pub keys: Keys,
    pub ca: Option<Certificate>,
    pub subject: Name,
    pub issuer: Name,
    pub public_key: PublicKey,
    pub digest: Digest,
    pub draft: CertificateDraft,
}

impl Order {
    /// Reads Salt's `kwargs`.
    pub fn from_map(kwargs: Map) -> Result<Self> {
        let mut kwargs = fields::respell(kwargs);
        let order = Self::take(&mut kwargs)?;
        Ok(Self {
            fields: kwargs,
            ..order
        })
    }

    /// Writes Salt's `kwargs`, leaving out what was not given.
    pub fn to_map(&self) -> Result<Map> {
        let mut kwargs: Map = serde_json::from_value(serde_json::to_value(self)?)?;
        kwargs.retain(|_, value| !value.is_null());
        // Python's `timedelta` takes either, but a whole number is what Salt sends.
        if self.days_valid.fract() == 0.0 {
            kwargs.insert("days_valid".into(), (self.days_valid as i64).into());
        }
        kwargs.extend(fields::respell(self.fields.clone()));
        Ok(kwargs)
    }

    /// Loads the keys that `keys` lacks. The signing key is left out unless `is_local`.
    pub fn keys(&self, mut keys: Keys, is_local: bool) -> Result<Keys> {
        if is_local && keys.signing.is_none() {
            let key = self
                .signing_private_key
                .as_ref()
                .ok_or("Creating a certificate locally at least requires a signing private key.")?;
            keys.signing = Some(key.key(self.signing_private_key_passphrase.as_deref())?);
        }
        if is_local && self.signing_cert.is_none() {
            keys.subject = keys.signing.clone();
        }
        if let (None, Some(key)) = (&keys.subject, &self.private_key) {
            keys.subject = Some(key.key(self.private_key_passphrase.as_deref())?);
        }
        Ok(keys)
    }

    pub fn request(&self) -> Result<Option<Request>> {
        let request = self
            .csr
            .as_ref()
            .map(Material::load::<Request>)
            .transpose()?;
        match request {
            Some(request) if !x509::verify(&request.signed.der, &request.public_key.der)? => {
                bail!("The signature of the csr is not valid")
            }
            request => Ok(request),
        }
    }

    /// The subject's key, unless it is left to the request.
    pub fn stated_key(&self, keys: &Keys) -> Result<Option<PublicKey>> {
        match (&keys.subject, &self.public_key) {
            (Some(key), _) => Ok(Some(key.public.clone())),
            (None, key) => key
                .as_ref()
                .map(|key| key.public_key(self.private_key_passphrase.as_deref()))
                .transpose(),
        }
    }

    /// Works out the certificate. Unless a serial number is asked for, the host chooses it. A self-signed
    /// certificate may name its own in an extension, so it gets `serial`, or else a random one.
    pub fn prepare(&self, keys: Keys, serial: Option<&[u8]>) -> Result<Prepared> {
        let digest = fields::digest(&self.digest)?;
        let (request, ca) = (
            self.request()?,
            self.signing_cert
                .as_ref()
                .map(Material::certificate)
                .transpose()?,
        );
        if let (Some(key), Some(ca)) = (&keys.signing, &ca) {
            key.check_belongs_to(ca)?;
        }
        let Some(public_key) = self
            .stated_key(&keys)?
            .or_else(|| Some(request.as_ref()?.public_key.clone()))
        else {
            bail!(
                "This certificate is not self-signed (signing_cert is set) and thus needs public_key, private_key or csr to derive public key to sign"
            );
        };
        let serial = match &self.serial_number {
            Value::Null if ca.is_some() => Vec::new(),
            Value::Null => serial.map_or_else(random_serial, <[u8]>::to_vec),
            number => fields::serial(number)?,
        };
        let subject = fields::subject(&self.subject, &self.fields)?;
        let issuer = ca.as_ref().map_or(&subject, |ca| &ca.subject).clone();
        let itself = Signer {
            issuer: &issuer,
            serial: &serial,
            public_key: &public_key,
            extensions: &[],
        };
        let context = Context {
            subject_key: Some(&public_key),
            signer: Some(ca.as_ref().map_or(itself, Certificate::as_signer)),
        };
        let requested = request
            .map(|request| request.extensions)
            .unwrap_or_default();
        let extensions =
            extensions::from_fields(&self.fields, &requested, Place::Certificate, context)?;
        // One reading of the clock, so that a lifetime of the most days allowed is not a second more.
        let now = date::now();
        let draft = CertificateDraft {
            serial,
            issuer: issuer.der.clone(),
            subject: subject.der.clone(),
            not_before: self.not_before.map_or(now, |date| date.0),
            not_after: self
                .not_after
                .map_or(date::days_after(now, self.days_valid), |date| date.0),
            public_key: public_key.der.clone(),
            extensions,
        };
        Ok(Prepared {
            keys,
            ca,
            subject,
            issuer,
            public_key,
            digest,
            draft,
        })
    }

    /// Signs the certificate on this machine, and files its copy.
    pub fn sign(&self, keys: Keys) -> Result<Certificate> {
        let Prepared {
            keys,
            digest,
            draft,
            ..
        } = self.prepare(keys, None)?;
        let signed = keys
            .signing
            .ok_or("There is no signing_private_key")?
            .handle
            .sign_certificate(&draft, digest)?;
        let certificate =
            Certificate::parse(&signed).ok_or("The host's certificate cannot be read")?;
        if let Some(folder) = self.copypath.as_deref().filter(|folder| !folder.is_empty()) {
            let name = certificate.subject.get("CN").filter(|_| self.prepend_cn);
            let prefix = name
                .map(|name| name.replace(['/', '\0'], "_") + "-")
                .unwrap_or_default();
            let path = format!(
                "{}/{prefix}{}.crt",
                folder.trim_end_matches('/'),
                hex::encode(&certificate.serial).trim_start_matches('0')
            );
            output::write_pem(
                &path,
                &Content::from_bytes(pem::encode(Certificate::LABEL, &signed).as_bytes())?,
            )?;
        }
        Ok(certificate)
    }
}

/// The 159 bits that fit a positive serial number of 20 bytes.
fn random_serial() -> Vec<u8> {
    let mut serial = random::bytes(20);
    serial[0] &= 0x7f;
    serial
}
