//! `wit/x509.wit`.

use saltern_machine::Content;
use saltern_machine::file::path_from_text;
use saltern_machine::x509::{self as machine, PrivateKey};
use wasmtime::component::Resource;

use super::{Host, Result, each};
use crate::bindings::wit::x509;

type Handle = Resource<PrivateKey>;

/// The result of reading a file that may turn out to hold nothing of use.
type Reading<T> = Result<std::result::Result<T, x509::Unreadable>>;

/// What a handle is charged for the key that OpenSSL holds behind it.
const KEY_MEMORY: u64 = 16 << 10;

impl Host {
    fn hand_over_key(&mut self, key: PrivateKey) -> Result<Handle> {
        self.reserve(KEY_MEMORY)?;
        Ok(self.table.push(key)?)
    }
}

impl x509::Host for Host {
    fn generate_unguarded(&mut self, kind: x509::KeyKind) -> Result<Vec<u8>> {
        Ok(machine::generate_unguarded(kind.into())?)
    }

    fn without_keys(
        &mut self,
        content: Resource<Content>,
        passphrase: Option<String>,
    ) -> Reading<x509::PublicParts> {
        let content = self.table.get(&content)?.clone();
        self.budget.afford(content.size())?;
        Ok(machine::without_keys(&content, passphrase.as_deref())?
            .map(Into::into)
            .map_err(Into::into))
    }

    fn keys_in(&mut self, content: Resource<Content>) -> Result<Resource<Content>> {
        let content = self.table.get(&content)?.clone();
        self.budget.afford(content.size())?;
        self.hand_over(machine::keys_in(&content)?)
    }

    fn verify(&mut self, signed: Vec<u8>, public_key: Vec<u8>) -> Result<bool> {
        Ok(machine::verify(&self.call, &signed, &public_key)?)
    }

    fn verify_detached(
        &mut self,
        content: Resource<Content>,
        signature: Vec<u8>,
        signer: Vec<u8>,
    ) -> Result<bool> {
        let content = self.table.get(&content)?;
        Ok(machine::verify_detached(
            &self.call, content, &signature, &signer,
        )?)
    }
}

impl x509::HostPrivateKey for Host {
    fn generate(&mut self, kind: x509::KeyKind) -> Result<Handle> {
        let key = PrivateKey::generate(kind.into())?;
        self.hand_over_key(key)
    }

    fn open(
        &mut self,
        path: String,
        passphrase: Option<String>,
    ) -> Reading<(Handle, x509::KeyEncoding)> {
        Ok(
            match PrivateKey::open(&self.call, &path_from_text(&path), passphrase.as_deref())? {
                Ok((key, encoding)) => Ok((self.hand_over_key(key)?, encoding.into())),
                Err(reason) => Err(reason.into()),
            },
        )
    }

    fn parse(&mut self, bytes: Vec<u8>, passphrase: Option<String>) -> Reading<Handle> {
        Ok(
            match PrivateKey::parse(&self.call, &bytes, passphrase.as_deref()) {
                Ok(key) => Ok(self.hand_over_key(key)?),
                Err(reason) => Err(reason.into()),
            },
        )
    }

    fn public_key(&mut self, key: Handle) -> wasmtime::Result<Vec<u8>> {
        Ok(self.table.get(&key)?.public_key().to_vec())
    }

    fn save(
        &mut self,
        key: Handle,
        format: x509::KeyFormat,
        passphrase: Option<String>,
    ) -> Result<Resource<Content>> {
        let content =
            self.table
                .get(&key)?
                .save(&self.call, &format.into(), passphrase.as_deref())?;
        self.hand_over(content)
    }

    fn sign_certificate(
        &mut self,
        key: Handle,
        draft: x509::CertificateDraft,
        digest: x509::Digest,
    ) -> Result<Vec<u8>> {
        Ok(self
            .table
            .get(&key)?
            .sign_certificate(&self.call, draft.into(), digest.into())?)
    }

    fn plan_certificate(&mut self, key: Handle, draft: x509::CertificateDraft) -> Result<()> {
        Ok(self
            .table
            .get(&key)?
            .plan_certificate(&self.call, draft.into())?)
    }

    fn added_extensions(
        &mut self,
        key: Handle,
        draft: x509::CertificateDraft,
    ) -> Result<Vec<x509::Extension>> {
        let key = self.table.get(&key)?;
        Ok(each(key.added_extensions(&self.call, &draft.into())?))
    }

    fn sign_request(
        &mut self,
        key: Handle,
        draft: x509::RequestDraft,
        digest: x509::Digest,
    ) -> Result<Vec<u8>> {
        let draft = machine::RequestDraft {
            subject: draft.subject,
            extensions: each(draft.extensions),
        };
        Ok(self
            .table
            .get(&key)?
            .sign_request(&self.call, &draft, digest.into())?)
    }

    fn sign_crl(
        &mut self,
        key: Handle,
        draft: x509::CrlDraft,
        digest: x509::Digest,
    ) -> Result<Vec<u8>> {
        Ok(self
            .table
            .get(&key)?
            .sign_crl(&self.call, &draft.into(), digest.into())?)
    }

    fn drop(&mut self, key: Handle) -> wasmtime::Result<()> {
        self.table.delete(key)?;
        self.release(KEY_MEMORY);
        Ok(())
    }
}

same_variants!(machine::KeyEncoding => x509::KeyEncoding: Pem, Der, Pkcs12);
same_variants!(machine::Unreadable => x509::Unreadable: Unrecognized, PassphraseMissing, PassphraseWrong, PassphraseUnneeded);
same_variants!(x509::Digest => machine::Digest:
    Sha1, Sha224, Sha256, Sha384, Sha512, Sha512T224, Sha512T256, Sha3T224, Sha3T256, Sha3T384, Sha3T512);
same_fields!(x509::Archive => machine::Archive: certificates, friendly_name);
same_fields!(machine::Archive => x509::Archive: certificates, friendly_name);
same_fields!(machine::Extension => x509::Extension: oid, critical, value);
same_fields!(x509::Extension => machine::Extension: oid, critical, value);

impl From<x509::KeyKind> for machine::KeyKind {
    fn from(kind: x509::KeyKind) -> Self {
        match kind {
            x509::KeyKind::Rsa(bits) => Self::Rsa(bits),
            x509::KeyKind::Ec(bits) => Self::Ec(bits),
            x509::KeyKind::Ed25519 => Self::Ed25519,
            x509::KeyKind::Ed448 => Self::Ed448,
        }
    }
}

impl From<x509::KeyFormat> for machine::KeyFormat {
    fn from(format: x509::KeyFormat) -> Self {
        match format {
            x509::KeyFormat::Pem(trailer) => Self::Pem(trailer),
            x509::KeyFormat::Der => Self::Der,
            x509::KeyFormat::Pkcs12(contents) => Self::Pkcs12(contents.into()),
            x509::KeyFormat::LegacyPkcs12(contents) => Self::LegacyPkcs12(contents.into()),
        }
    }
}

impl From<machine::PublicParts> for x509::PublicParts {
    fn from(parts: machine::PublicParts) -> Self {
        match parts {
            machine::PublicParts::Plain(bytes) => Self::Plain(bytes),
            machine::PublicParts::Pkcs12(contents) => Self::Pkcs12(contents.into()),
        }
    }
}

impl From<x509::CertificateDraft> for machine::CertificateDraft {
    fn from(draft: x509::CertificateDraft) -> Self {
        Self {
            serial: draft.serial,
            issuer: draft.issuer,
            subject: draft.subject,
            not_before: draft.not_before,
            not_after: draft.not_after,
            public_key: draft.public_key,
            extensions: each(draft.extensions),
        }
    }
}

impl From<x509::CrlDraft> for machine::CrlDraft {
    fn from(draft: x509::CrlDraft) -> Self {
        let revocation = |entry: x509::Revocation| machine::Revocation {
            serial: entry.serial,
            date: entry.date,
            extensions: each(entry.extensions),
        };
        Self {
            issuer: draft.issuer,
            this_update: draft.this_update,
            next_update: draft.next_update,
            revoked: draft.revoked.into_iter().map(revocation).collect(),
            extensions: each(draft.extensions),
        }
    }
}
