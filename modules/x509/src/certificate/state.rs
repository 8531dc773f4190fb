//! `certificate_managed`.

use saltern_sdk::x509::{self, Unreadable};
use saltern_sdk::{Args, Error, Map, Outcome, Result, context, state};

use super::order::{Keys, Order};
use super::own_key::{self, ManagedKey};
use super::packaging::{self, Packaging};
use super::{Authority, ISSUE};
use crate::destination::{Destination, FILE, FileArgs, Findings, Payload, public_sample};
use crate::extensions::{self, Place};
use crate::material::{Bundle, Container, Material};
use crate::neighbours::Neighbours;
use crate::objects::{Certificate, Object, pkcs7};
use crate::{date, fields, key, pem};

#[derive(Args)]
pub struct ManagedArgs {
    /// The certificate's file.
    name: String,
    /// Renew the certificate when fewer days than this remain.
    #[arg(default = 90)]
    days_remaining: f64,
    #[arg(flatten)]
    authority: Authority,
    #[arg(flatten)]
    packaging: Packaging,
    /// The arguments of `private_key_managed`, to keep the certificate's key too. Without a `name`, it
    /// shares the certificate's file. Here `new` makes a new key for each new certificate.
    managed_private_key: Map,
    #[arg(flatten)]
    file: FileArgs,
    #[arg(flatten)]
    order: Order,
}

/// Keeps a certificate in a file. It is issued again only when it is about to expire, or when its
/// key, issuer, subject, extensions or digest are not as they should be.
#[state(needs(
    FILE,
    ISSUE,
    use_key("{name}", "{managed_private_key.name}", when = "managed_private_key"),
    write("{managed_private_key.name}"),
    parents("{managed_private_key.name}"),
    chown("{managed_private_key.name}"),
))]
pub fn certificate_managed(args: ManagedArgs) -> Result<Outcome> {
    let ManagedArgs {
        name,
        days_remaining,
        authority,
        packaging,
        managed_private_key,
        file,
        mut order,
    } = args;
    order.fields = fields::respell(order.fields);
    let file = Destination::observe(name, file)?;
    let managed = (!managed_private_key.is_empty())
        .then(|| ManagedKey::observe(managed_private_key, &file, &mut order))
        .transpose()?;
    let job = Job {
        file,
        days_remaining,
        authority,
        packaging,
        managed,
        order,
    };

    let (findings, current) = job.examine()?;
    let kept = current.filter(|_| findings.only(&packaging::FINDINGS));
    if kept.is_none() && context::is_test() {
        job.foresee_denial()?;
    }
    let neighbours = match findings.changes.is_empty() {
        true => Neighbours::default(),
        false => job.neighbours()?,
    };
    let sample = if !findings.changes.is_empty() && (job.holds_key() || neighbours.have_keys()) {
        key::secret_sample()
    } else {
        public_sample()
    }?;
    let mut outcome = job.file.settle(Certificate::NOUN, findings, &sample, || {
        job.make(kept)?.among(&neighbours)
    })?;
    outcome.warnings = job.warnings(outcome.changes.contains_key("expiration"));
    Ok(outcome)
}

struct Job {
    file: Destination,
    days_remaining: f64,
    authority: Authority,
    packaging: Packaging,
    managed: Option<ManagedKey>,
    order: Order,
}

impl Job {
    /// How the file differs, and its certificate.
    fn examine(&self) -> Result<(Findings, Option<Certificate>)> {
        if !self.file.exists() {
            return Ok((self.file.lacking(), None));
        }
        let mut findings = Findings::default();
        let current = match Material::Path(self.file.path.clone())
            .bundle(self.packaging.pkcs12_passphrase.as_deref())?
        {
            Ok(bundle) => bundle,
            Err(Unreadable::Unrecognized) => return Ok((self.file.lacking(), None)),
            Err(_) => {
                findings.note("pkcs12_passphrase", true);
                return Ok((findings, None));
            }
        };
        findings.existed = true;
        match self
            .managed
            .as_ref()
            .map(|managed| managed.settled().map(|key| managed.keys(key, &self.order)))
        {
            Some(None) => findings.note("private_key", true),
            keys => self.compare(&current, keys.flatten().unwrap_or_default(), &mut findings)?,
        }
        Ok((findings, Some(current.certificate)))
    }

    fn compare(&self, bundle: &Bundle, keys: Keys, findings: &mut Findings) -> Result<()> {
        let (current, order) = (&bundle.certificate, self.authority.effective(&self.order)?);
        let mut wanted = order.prepare(
            order.keys(keys, self.authority.remote()?.is_none())?,
            Some(&current.serial),
        )?;
        if let Some(key) = &wanted.keys.signing {
            let added = key.handle.added_extensions(&wanted.draft)?;
            wanted.draft.extensions.extend(added);
        }
        let is_signed_by = |ca: &Certificate| x509::verify(&current.signed.der, &ca.public_key.der);
        self.packaging.compare(
            bundle,
            &self.packaging.chain(wanted.keys.subject.as_ref())?,
            findings,
        );
        findings.note_if(
            current.not_after < date::days_from_now(self.days_remaining),
            "expiration",
            true,
        );
        findings.note_if(
            current.signed.has_other_digest(wanted.digest),
            "digest",
            order.digest,
        );
        findings.note_if(
            !order.serial_number.is_null() && current.serial != wanted.draft.serial,
            "serial_number",
            order.serial_number,
        );
        findings.note_if(current.public_key != wanted.public_key, "private_key", true);
        findings.note_if(
            !wanted.ca.as_ref().map_or(Ok(true), is_signed_by)?,
            "signing_private_key",
            true,
        );
        findings.note_if(
            current.subject != wanted.subject,
            "subject_name",
            wanted.subject.to_string(),
        );
        findings.note_if(
            current.issuer != wanted.issuer,
            "issuer_name",
            wanted.issuer.to_string(),
        );
        findings.note_some(
            "extensions",
            extensions::compare(&current.extensions, &wanted.draft.extensions),
        );
        Ok(())
    }

    /// Fails if the policy would refuse the signature. Anything else may yet be put right by an earlier state.
    fn foresee_denial(&self) -> Result<()> {
        let plan = || {
            let (order, keys) = self.authority.resolve(&self.order, Keys::default())?;
            let Some(key) = keys.signing.clone() else {
                return Ok(());
            };
            key.handle
                .plan_certificate(&order.prepare(keys, None)?.draft)
        };
        match plan() {
            Err(denial @ Error::Denied(_)) if !self.file.is_unwanted() => Err(denial),
            _ => Ok(()),
        }
    }

    /// The file's new contents, around the certificate that is `kept` or else a new one.
    fn make(&self, kept: Option<Certificate>) -> Result<Payload> {
        let keys = match &self.managed {
            Some(managed) => {
                let key = managed
                    .settled()
                    .filter(|_| kept.is_some())
                    .cloned()
                    .map_or_else(|| managed.for_renewal(), Ok)?;
                managed.keys(&key, &self.order)
            }
            None => Keys::default(),
        };
        let (order, keys) = self.authority.resolve(&self.order, keys)?;
        let key = keys.subject.as_ref();
        let chain = self.packaging.chain(key)?;
        let certificate = kept.map_or_else(|| self.authority.issue(&order, &keys), Ok)?;
        let payload = self.packaging.pack(&certificate, chain, key)?;
        match (key, &self.managed, own_key::shared(&order, &self.file.path)) {
            (Some(key), Some(managed), _) => managed.store(key, payload),
            (Some(key), None, Some(passphrase)) if self.must_convert_key()? => {
                own_key::join(key, passphrase, &payload)
            }
            _ => Ok(payload),
        }
    }

    /// Whether the file's key is in a binary form, while the new file is not PKCS#12.
    fn must_convert_key(&self) -> Result<bool> {
        Ok(self.packaging.encoding != Container::Pkcs12 && !self.file.neighbours(&[])?.have_keys())
    }

    /// What else the file holds. That leaves out a key which the state writes there itself.
    fn neighbours(&self) -> Result<Neighbours> {
        let writes_key = self.packaging.encoding == Container::Pkcs12
            || self
                .managed
                .as_ref()
                .is_some_and(|key| key.is_in_certificate);
        let mut own = vec![Certificate::LABEL, pkcs7::LABEL];
        own.extend(writes_key.then_some(pem::PRIVATE_KEY));
        self.file.neighbours(&own)
    }

    fn holds_key(&self) -> bool {
        self.packaging.encoding == Container::Pkcs12
            || own_key::shared(&self.order, &self.file.path).is_some()
    }

    fn warnings(&self, is_expiring: bool) -> Vec<String> {
        let mut warnings = fields::warnings(&self.order.fields, Place::Certificate);
        warnings.extend(
            self.managed
                .iter()
                .flat_map(|managed| &managed.unused)
                .map(|argument| fields::unused(argument)),
        );
        if is_expiring && let Ok(order) = self.authority.effective(&self.order) {
            let end = order
                .not_after
                .map_or(date::days_from_now(order.days_valid), |date| date.0);
            if end <= date::days_from_now(self.days_remaining) {
                warnings.push(format!("A new certificate has less than days_remaining ({}) to live, so every run renews it", self.days_remaining));
            }
        }
        warnings
    }
}
