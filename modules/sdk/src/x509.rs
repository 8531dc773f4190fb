//! Private keys that stay on the host, and the signatures that they make.

pub use crate::host::x509::{
    Archive, CertificateDraft, CrlDraft, Digest, Extension, KeyEncoding, KeyFormat, KeyKind,
    PrivateKey, PublicParts, RequestDraft, Revocation, Unreadable, generate_unguarded, keys_in,
    verify, verify_detached, without_keys,
};
