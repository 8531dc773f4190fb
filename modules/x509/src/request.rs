//! Certificate signing requests.

use saltern_sdk::x509::RequestDraft;
use saltern_sdk::{Args, Map, Outcome, Result, Value, function, log, state};

use crate::destination::{Destination, FILE, FileArgs, Findings, Payload, public_sample};
use crate::extensions::{self, Context, Place};
use crate::fields::{self, Encoding};
use crate::material::{Key, Material};
use crate::objects::{Name, Object, Request};
use crate::output::{self, Output};

/// What a request should be.
#[derive(Args)]
pub struct Wanted {
    /// The key that the certificate is to be for, which signs the request.
    private_key: Material,
    /// What decrypts `private_key`.
    private_key_passphrase: Option<String>,
    /// The hash under the signature.
    #[arg(default = "sha256", alias = "algorithm")]
    digest: String,
    /// How the request is encoded.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// The subject, as RFC 4514 text, a list of its parts or a map. It overrides `CN` and its kin.
    subject: Value,
}

impl Wanted {
    fn prepare(&self, fields: &Map) -> Result<(Key, Name, RequestDraft)> {
        let key = self
            .private_key
            .key(self.private_key_passphrase.as_deref())?;
        let subject = fields::subject(&self.subject, fields)?;
        let context = Context {
            subject_key: Some(&key.public),
            signer: None,
        };
        let draft = RequestDraft {
            subject: subject.der.clone(),
            extensions: extensions::from_fields(fields, &[], Place::Request, context)?,
        };
        Ok((key, subject, draft))
    }

    fn sign(&self, fields: &Map) -> Result<Payload> {
        let (key, _, draft) = self.prepare(fields)?;
        output::encode::<Request>(
            &key.handle
                .sign_request(&draft, fields::digest(&self.digest)?)?,
            self.encoding,
        )
    }

    fn compare(&self, fields: &Map, current: &Request, encoding: Encoding) -> Result<Findings> {
        let (key, subject, draft) = self.prepare(fields)?;
        let mut findings =
            Findings::of_signed(&current.signed, &self.digest, encoding, self.encoding)?;
        findings.note_if(current.public_key != key.public, "private_key", true);
        findings.note_if(
            current.subject != subject,
            "subject_name",
            subject.to_string(),
        );
        findings.note_some(
            "extensions",
            extensions::compare(&current.extensions, &draft.extensions),
        );
        Ok(findings)
    }
}

/// Keeps a certificate signing request in a file.
#[state(needs(FILE, use_key("{private_key}")))]
pub fn csr_managed(
    /// The request's file.
    name: String,
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] file: FileArgs,
    /// The subject's attributes and the extensions, as for `create_certificate`.
    #[arg(rest)]
    fields: Map,
) -> Result<Outcome> {
    let fields = fields::respell(fields);
    let file = Destination::observe(name, file)?;
    let current = file.current::<Request>()?;
    let findings = match &current {
        Some((current, encoding)) if current.has_valid_version => {
            wanted.compare(&fields, current, *encoding)?
        }
        _ => {
            let mut findings = file.lacking();
            findings.note_if(current.is_some(), "invalid_version", true);
            findings
        }
    };
    let kept = current.filter(|_| findings.only(&["encoding"]));
    let mut outcome = file.settle(Request::NOUN, findings, &public_sample()?, || {
        let request = match kept {
            Some((current, _)) => output::encode::<Request>(&current.signed.der, wanted.encoding),
            None => wanted.sign(&fields),
        };
        request?.among(&file.neighbours(&[Request::LABEL])?)
    })?;
    outcome.warnings = fields::warnings(&fields, Place::Request);
    Ok(outcome)
}

/// Makes a certificate signing request, and returns it or writes it to `path`.
#[function(needs(use_key("{private_key}"), write("{path}")))]
pub fn create_csr(
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] output: Output,
    /// The subject's attributes and the extensions, as for `create_certificate`.
    #[arg(rest)]
    fields: Map,
) -> Result<Value> {
    let fields = fields::respell(fields);
    fields::warnings(&fields, Place::Request)
        .iter()
        .for_each(|warning| log::warning(warning));
    output.deliver("CSR", &wanted.sign(&fields)?)
}

/// Returns a certificate signing request in another encoding.
#[function(needs(read("{csr}")))]
pub fn encode_csr(
    /// The request.
    csr: Material,
    /// How to encode it.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Return bytes, instead of text or base64.
    raw: bool,
) -> Result<Value> {
    output::returned(
        &output::encode::<Request>(&csr.load::<Request>()?.signed.der, encoding)?,
        raw,
    )
}
