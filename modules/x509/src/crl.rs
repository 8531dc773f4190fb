//! Certificate revocation lists.

use std::collections::{BTreeMap, BTreeSet};

use saltern_sdk::x509::{self, CrlDraft, Revocation};
use saltern_sdk::{
    Arg, Args, Entries, Map, Needs, Outcome, Result, ResultExt, Value, bail, function, needs, state,
};

use crate::destination::{Destination, FILE, FileArgs, Findings, Payload, public_sample};
use crate::extensions::{self, Context, Place};
use crate::fields::{self, Date, Encoding};
use crate::material::{Key, Material};
use crate::objects::{Crl, Name, Object};
use crate::output::{self, Output};
use crate::{date, pem};

const SIGN: Needs = needs!(
    use_key("{signing_private_key}"),
    read(
        "{signing_cert}",
        "{revoked.certificate}",
        "{revoked[]=.certificate}"
    )
);

/// One item of `revoked`.
#[derive(Args)]
struct Entry {
    certificate: Option<Material>,
    serial_number: Value,
    not_after: Option<Date>,
    revocation_date: Option<Date>,
    extensions: Map,
    /// The older spelling of `extensions:CRLReason`.
    reason: Option<String>,
}

impl Arg for Entry {
    const TYPE: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let mut map = Map::from_value(value)?;
        // The older form is `{label: [{key: value}, ...]}`.
        if let (1, Some(list @ Value::Array(_))) = (map.len(), map.values().next()) {
            map = Entries::from_value(list.clone())?.0.into_iter().collect();
        }
        let mut entry = Self::take(&mut map)?;
        if let Some(key) = map.keys().next() {
            bail!(
                "'{key}' is not known. Valid: certificate, serial_number, not_after, revocation_date, extensions"
            );
        }
        entry.extensions.extend(
            entry
                .reason
                .take()
                .map(|reason| ("CRLReason".into(), reason.into())),
        );
        Ok(entry)
    }
}

/// What a revocation list should be.
#[derive(Args)]
pub struct Wanted {
    /// The CA's private key.
    signing_private_key: Material,
    /// Maps that each have a `certificate` or a `serial_number`, and may have `revocation_date`,
    /// `not_after` and `extensions` (`CRLReason`, `invalidityDate`, `certificateIssuer`).
    revoked: Vec<Entry>,
    /// The CA's certificate.
    signing_cert: Material,
    /// What decrypts `signing_private_key`.
    signing_private_key_passphrase: Option<String>,
    /// List the certificates that have expired, too.
    include_expired: bool,
    /// How many days from now the next list is due.
    #[arg(default = 100)]
    days_valid: f64,
    /// The hash under the signature.
    #[arg(default = "sha256")]
    digest: String,
    /// How the list is encoded.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// The list's own extensions. In a state, `cRLNumber: auto` counts up with each new list.
    extensions: Map,
}

impl Wanted {
    /// The list that would follow `current`. With `step` 0, its number is that of `current`.
    fn prepare(&self, current: Option<&Crl>, step: u64) -> Result<(Key, Name, CrlDraft)> {
        let key = self
            .signing_private_key
            .key(self.signing_private_key_passphrase.as_deref())?;
        let ca = self.signing_cert.certificate()?;
        key.check_belongs_to(&ca)?;
        let mut settings = self.extensions.clone();
        if let Some(number) = settings
            .get_mut("cRLNumber")
            .filter(|number| *number == "auto")
        {
            *number = current
                .and_then(|crl| extensions::crl_number(&crl.extensions))
                .unwrap_or(0)
                .saturating_add(step)
                .into();
        }
        let draft = CrlDraft {
            issuer: ca.subject.der.clone(),
            this_update: date::now(),
            next_update: date::days_from_now(self.days_valid),
            revoked: self.revocations(current).context("revoked")?,
            extensions: extensions::from_map(
                &settings,
                Place::Crl,
                Context {
                    subject_key: None,
                    signer: Some(ca.as_signer()),
                },
            )?,
        };
        Ok((key, ca.subject, draft))
    }

    fn revocations(&self, current: Option<&Crl>) -> Result<Vec<Revocation>> {
        let (now, listed) = (
            date::now(),
            by_serial(current.map_or(&[], |crl| &crl.revoked)),
        );
        let mut revocations = Vec::new();
        for entry in &self.revoked {
            let (serial, not_after) = match (&entry.certificate, &entry.serial_number) {
                (Some(certificate), _) => certificate
                    .certificate()
                    .map(|it| (it.serial, Some(it.not_after)))?,
                (None, Value::Null) => bail!("Need serial_number or certificate"),
                (None, number) => (fields::serial(number)?, entry.not_after.map(|date| date.0)),
            };
            if self.include_expired || not_after.is_none_or(|end| end >= now) {
                // A certificate was revoked when it was first listed, however often the list is renewed.
                let date = entry
                    .revocation_date
                    .map(|date| date.0)
                    .or(listed.get(&serial[..]).map(|old| old.date))
                    .unwrap_or(now);
                revocations.push(Revocation {
                    serial,
                    date,
                    extensions: extensions::from_map(
                        &entry.extensions,
                        Place::CrlEntry,
                        Context::default(),
                    )?,
                });
            }
        }
        let mut seen = BTreeSet::new();
        revocations.retain(|entry| seen.insert(entry.serial.clone()));
        Ok(revocations)
    }

    fn sign(&self, current: Option<&Crl>) -> Result<Payload> {
        let (key, _, draft) = self.prepare(current, 1)?;
        output::encode::<Crl>(
            &key.handle.sign_crl(&draft, fields::digest(&self.digest)?)?,
            self.encoding,
        )
    }

    fn compare(&self, current: &Crl, encoding: Encoding, days_remaining: f64) -> Result<Findings> {
        let (key, issuer, draft) = self.prepare(Some(current), 0)?;
        let is_due = days_remaining != 0.0
            && current
                .next_update
                .is_none_or(|next| next < date::days_from_now(days_remaining));
        let mut findings =
            Findings::of_signed(&current.signed, &self.digest, encoding, self.encoding)?;
        findings.note_if(is_due, "expiration", true);
        findings.note_if(current.issuer != issuer, "issuer_name", issuer.to_string());
        findings.note_if(
            !x509::verify(&current.signed.der, &key.public.der)?,
            "public_key",
            true,
        );
        findings.note_some(
            "revocations",
            compare_entries(&current.revoked, &draft.revoked),
        );
        findings.note_some(
            "extensions",
            extensions::compare(&current.extensions, &draft.extensions),
        );
        Ok(findings)
    }
}

fn by_serial(revocations: &[Revocation]) -> BTreeMap<&[u8], &Revocation> {
    revocations
        .iter()
        .map(|revocation| (&revocation.serial[..], revocation))
        .collect()
}

fn compare_entries(current: &[Revocation], wanted: &[Revocation]) -> Option<Value> {
    let (old, kept) = (by_serial(current), by_serial(wanted));
    let (mut added, mut changed) = (Vec::new(), Vec::new());
    for new in wanted {
        match old.get(&new.serial[..]) {
            None => added.push(pem::to_hex(&new.serial)),
            Some(old)
                if old.date != new.date
                    || extensions::compare(&old.extensions, &new.extensions).is_some() =>
            {
                changed.push(pem::to_hex(&new.serial));
            }
            Some(_) => {}
        }
    }
    let removed = current
        .iter()
        .filter(|old| !kept.contains_key(&old.serial[..]))
        .map(|old| pem::to_hex(&old.serial))
        .collect();
    extensions::difference(added, changed, removed)
}

/// Keeps a certificate revocation list in a file, and renews it before it is due.
#[state(needs(FILE, SIGN))]
pub fn crl_managed(
    /// The list's file.
    name: String,
    #[arg(flatten)] wanted: Wanted,
    /// Renew the list when fewer days than this remain. With 0, time alone never renews it.
    #[arg(default = 30)]
    days_remaining: f64,
    #[arg(flatten)] file: FileArgs,
) -> Result<Outcome> {
    let file = Destination::observe(name, file)?;
    let current = file.current::<Crl>()?;
    let findings = match &current {
        Some((current, encoding)) => wanted.compare(current, *encoding, days_remaining)?,
        None => file.lacking(),
    };
    let stays = findings.only(&["encoding"]);
    file.settle(Crl::NOUN, findings, &public_sample()?, || {
        match current.as_ref().map(|(current, _)| current) {
            Some(current) if stays => output::encode::<Crl>(&current.signed.der, wanted.encoding),
            current => wanted.sign(current),
        }?
        .among(&file.neighbours(&[Crl::LABEL])?)
    })
}

/// Makes a certificate revocation list, and returns it or writes it to `path`.
#[function(needs(SIGN, write("{path}")))]
pub fn create_crl(
    #[arg(flatten)] wanted: Wanted,
    #[arg(flatten)] output: Output,
    /// `text`, which no longer has an effect.
    #[arg(rest)]
    obsolete: Map,
) -> Result<Value> {
    fields::obsolete(&obsolete, &["text"])?;
    output.deliver("CRL", &wanted.sign(None)?)
}

/// Returns a certificate revocation list in another encoding.
#[function(needs(read("{crl}")))]
pub fn encode_crl(
    /// The list.
    crl: Material,
    /// How to encode it.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// Return bytes, instead of text or base64.
    raw: bool,
) -> Result<Value> {
    output::returned(
        &output::encode::<Crl>(&crl.load::<Crl>()?.signed.der, encoding)?,
        raw,
    )
}
