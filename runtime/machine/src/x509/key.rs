//! A private key behind a handle, and the one road by which it signs.

use std::path::{Path, PathBuf};

use openssl::ec::{EcGroup, EcKey};
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use saltern_policy::{Capability, Request, Signing};

use super::claims::{self, Claims};
use super::signature::Scheme;
use super::{
    CertificateDraft, CrlDraft, Digest, Extension, Invalid, KeyEncoding, KeyFormat, RequestDraft,
    Unreadable, bytes_of, encoding, remembered,
};
use crate::{Builder, Call, Content, Result, file};

/// A kind of key.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum KeyKind {
    /// RSA, with this many bits.
    Rsa(u32),
    /// ECDSA, on the NIST curve with this many bits.
    Ec(u32),
    /// Ed25519.
    Ed25519,
    /// Ed448.
    Ed448,
}

/// A private key. It can sign, be saved and give its public half, but not be read.
pub struct PrivateKey {
    key: PKey<Private>,
    public: Vec<u8>,
    origin: Origin,
}

enum Origin {
    /// The host made it.
    Generated,
    /// The module supplied its bytes, and knows them already.
    Module,
    /// The file at this resolved path.
    File(PathBuf),
}

/// Makes a key that is the module's own, as PKCS#8.
pub fn generate_unguarded(kind: KeyKind) -> Result<Vec<u8>> {
    Ok(encoding::encode(&*generate(kind)?, &KeyFormat::Der, None)?)
}

fn generate(kind: KeyKind) -> Result<PKey<Private>, Invalid> {
    let on_curve = |curve| PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(curve)?)?);
    Ok(match kind {
        KeyKind::Rsa(bits @ (2048 | 3072 | 4096)) => PKey::from_rsa(Rsa::generate(bits)?)?,
        KeyKind::Rsa(_) => {
            return Err(Invalid(
                "RSA key size must be either 2048, 3072 or 4096 bits.".into(),
            ));
        }
        KeyKind::Ec(256) => on_curve(Nid::X9_62_PRIME256V1)?,
        KeyKind::Ec(384) => on_curve(Nid::SECP384R1)?,
        KeyKind::Ec(521) => on_curve(Nid::SECP521R1)?,
        KeyKind::Ec(_) => {
            return Err(Invalid(
                "EC key size must be either 256, 384, 521 bits.".into(),
            ));
        }
        KeyKind::Ed25519 => PKey::generate_ed25519()?,
        KeyKind::Ed448 => PKey::generate_ed448()?,
    })
}

impl PrivateKey {
    /// Makes a new key.
    pub fn generate(kind: KeyKind) -> Result<Self> {
        let key = generate(kind)?;
        Ok(Self {
            public: key.public_key_to_der().map_err(Invalid::from)?,
            key,
            origin: Origin::Generated,
        })
    }

    /// The key in a file, and its encoding. Needs `use-key`.
    pub fn open(
        call: &Call,
        path: &Path,
        passphrase: Option<&str>,
    ) -> Result<Result<(Self, KeyEncoding), Unreadable>> {
        let (path, content) = file::open_key(call, path)?;
        Ok(Self::decode(
            call,
            &bytes_of(&content)?,
            passphrase,
            Origin::File(path),
        ))
    }

    /// The key in a module's own bytes.
    pub fn parse(call: &Call, bytes: &[u8], passphrase: Option<&str>) -> Result<Self, Unreadable> {
        Ok(Self::decode(call, bytes, passphrase, Origin::Module)?.0)
    }

    fn decode(
        call: &Call,
        bytes: &[u8],
        passphrase: Option<&str>,
        origin: Origin,
    ) -> Result<(Self, KeyEncoding), Unreadable> {
        let inputs: Vec<_> = [bytes]
            .into_iter()
            .chain(passphrase.map(str::as_bytes))
            .collect();
        let (key, public, encoding) = remembered(&call.machine().keys.private, &inputs, || {
            let (key, encoding) = encoding::decode(bytes, passphrase)?;
            let public = key
                .public_key_to_der()
                .map_err(|_| Unreadable::Unrecognized)?;
            Ok((key, public, encoding))
        })?;
        Ok((
            Self {
                key,
                public,
                origin,
            },
            encoding,
        ))
    }

    /// Its public half, as a DER `SubjectPublicKeyInfo`.
    pub fn public_key(&self) -> &[u8] {
        &self.public
    }

    /// The key as a file's contents, which a module can read only if it could read the key.
    pub fn save(
        &self,
        call: &Call,
        format: &KeyFormat,
        passphrase: Option<&str>,
    ) -> Result<Content> {
        // A copy would be free of the limits that the policy puts on the original.
        self.permit(call, Signing::Other)?;
        let bytes = encoding::encode(&self.key, format, passphrase)?;
        match &self.origin {
            Origin::Generated => Ok(Content::key(bytes)),
            Origin::File(path) => Ok(Content::key_from(bytes, path.clone())),
            Origin::Module => {
                let mut own = Builder::default();
                own.write(call, &bytes)?;
                own.finish()
            }
        }
    }

    /// The extensions that [`Self::sign_certificate`] would add to `draft`. A certificate that names no
    /// purpose serves for all, so under `sign` it gets that of a server.
    pub fn added_extensions(
        &self,
        call: &Call,
        draft: &CertificateDraft,
    ) -> Result<Vec<Extension>> {
        let claims = claims_of(draft)?;
        let needs_purpose = matches!(&self.origin, Origin::File(path)
            if !claims.has_purpose && call.grant().needs_purpose(path, claims.signing()));
        Ok(Vec::from_iter(needs_purpose.then(claims::for_servers)))
    }

    /// Judges a [`Self::sign_certificate`] without doing it.
    pub fn plan_certificate(&self, call: &Call, mut draft: CertificateDraft) -> Result<()> {
        let added = self.added_extensions(call, &draft)?;
        draft.extensions.extend(added);
        self.permit(call, claims_of(&draft)?.signing())
    }

    /// Issues a certificate.
    pub fn sign_certificate(
        &self,
        call: &Call,
        mut draft: CertificateDraft,
        digest: Digest,
    ) -> Result<Vec<u8>> {
        let added = self.added_extensions(call, &draft)?;
        draft.extensions.extend(added);
        let claims = claims_of(&draft)?;
        if draft.serial.is_empty() {
            draft.serial = random_serial()?;
        }
        let kind = if claims.authority {
            "CA certificate"
        } else {
            "certificate"
        };
        let record = format!(
            "{kind} {} for {:?}, valid for {} days",
            hex::encode(&draft.serial),
            claims.names,
            claims.days
        );
        self.sign(call, claims.signing(), &record, digest, |scheme| {
            draft.encode(scheme)
        })
    }

    /// Signs a request for a certificate.
    pub fn sign_request(
        &self,
        call: &Call,
        draft: &RequestDraft,
        digest: Digest,
    ) -> Result<Vec<u8>> {
        self.sign(
            call,
            Signing::Other,
            "certificate signing request",
            digest,
            |_| draft.encode(&self.public),
        )
    }

    /// Issues a revocation list.
    pub fn sign_crl(&self, call: &Call, draft: &CrlDraft, digest: Digest) -> Result<Vec<u8>> {
        let record = format!("revocation list of {} entries", draft.revoked.len());
        self.sign(call, Signing::Other, &record, digest, |scheme| {
            draft.encode(scheme)
        })
    }

    /// No signature leaves the host before the journal has it.
    fn sign(
        &self,
        call: &Call,
        signing: Signing<'_>,
        record: &str,
        digest: Digest,
        encode: impl FnOnce(&Scheme) -> Result<Vec<u8>, Invalid>,
    ) -> Result<Vec<u8>> {
        let request = match &self.origin {
            Origin::File(path) => Request::path(Capability::UseKey, path),
            Origin::Generated | Origin::Module => {
                Request::name(Capability::UseKey, "a key that is in no file")
            }
        };
        self.permit(call, signing)?;
        call.refuse_in_test(&request)?;
        let scheme = Scheme::new(&self.key, digest)?;
        let signed = scheme.seal(&self.key, encode(&scheme)?)?;
        call.record(&request, None, Some(&format!("signed {record}")))?;
        Ok(signed)
    }

    fn permit(&self, call: &Call, signing: Signing<'_>) -> Result<()> {
        match &self.origin {
            Origin::File(path) => call.check_signing(path, signing),
            Origin::Generated | Origin::Module => Ok(()),
        }
    }
}

fn claims_of(draft: &CertificateDraft) -> Result<Claims, Invalid> {
    Claims::of(draft, jiff::Timestamp::now().as_second())
}

/// The 159 bits that fit a positive serial number of 20 bytes.
fn random_serial() -> Result<Vec<u8>, Invalid> {
    let mut serial = vec![0; 20];
    openssl::rand::rand_bytes(&mut serial)?;
    serial[0] &= 0x7f;
    Ok(serial)
}
