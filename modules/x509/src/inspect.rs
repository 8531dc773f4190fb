//! The functions that only read.

use saltern_sdk::content::Algorithm;
use saltern_sdk::{Error, Map, Result, Value, function, json, log, x509};

use crate::material::{Material, hash};
use crate::objects::{ATTRIBUTES, Certificate, Crl, Name, Request};
use crate::{date, extensions, fields, pem, pem_files};

/// Describes a certificate.
#[function(needs(read("{certificate}")))]
pub fn read_certificate(
    /// The certificate.
    certificate: Material,
) -> Result<Value> {
    let it = certificate.certificate()?;
    let fingerprint =
        |algorithm| hash(algorithm, &it.signed.der).map(|digest| pem::to_hex(&digest));
    Ok(json!({
        "version": it.version,
        "key_size": it.public_key.bits,
        "key_type": it.public_key.algo,
        "serial_number": serial(&it.serial),
        "fingerprints": {"sha1": fingerprint(Algorithm::Sha1)?, "sha256": fingerprint(Algorithm::Sha256)?, "md5": fingerprint(Algorithm::Md5)?},
        "subject": attributes(&it.subject),
        "subject_hash": name_hash(&it.subject)?,
        "subject_str": it.subject.to_string(),
        "issuer": attributes(&it.issuer),
        "issuer_hash": name_hash(&it.issuer)?,
        "issuer_str": it.issuer.to_string(),
        "not_before": date::format(it.not_before),
        "not_after": date::format(it.not_after),
        "public_key": it.public_key.pem(),
        "extensions": extensions::describe(&it.extensions),
        "signature_algorithm": it.signed.algorithm(),
    }))
}

/// Describes the certificate of each file that matches a glob and holds one, by path.
#[function(needs(read("{glob_path|fixed}/**")))]
pub fn read_certificates(
    /// The glob, such as `/etc/pki/*.crt`.
    glob_path: String,
) -> Result<Map> {
    let mut found = Map::new();
    for path in pem_files::glob(&glob_path)? {
        match read_certificate(Material::Path(path.clone())) {
            Ok(description) => _ = found.insert(path, description),
            Err(denial @ Error::Denied(_)) => return Err(denial),
            Err(error) => log::info(error.message()),
        }
    }
    Ok(found)
}

/// Describes a certificate signing request.
#[function(needs(read("{csr}")))]
pub fn read_csr(
    /// The request.
    csr: Material,
) -> Result<Value> {
    let it: Request = csr.load()?;
    Ok(json!({
        "key_size": it.public_key.bits,
        "key_type": it.public_key.algo,
        "subject": attributes(&it.subject),
        "subject_hash": name_hash(&it.subject)?,
        "subject_str": it.subject.to_string(),
        "public_key_hash": pem::to_hex(&hash(Algorithm::Sha1, &it.public_key.bare)?),
        "extensions": extensions::describe(&it.extensions),
    }))
}

/// Describes a certificate revocation list.
#[function(needs(read("{crl}")))]
pub fn read_crl(
    /// The list.
    crl: Material,
) -> Result<Value> {
    let it: Crl = crl.load()?;
    let entries = it.revoked.iter().map(|entry| {
        let description = json!({"revocation_date": date::format(entry.date), "extensions": extensions::describe(&entry.extensions)});
        (serial(&entry.serial).replace(':', ""), description)
    });
    Ok(json!({
        "issuer": attributes(&it.issuer),
        "last_update": date::format(it.last_update),
        "next_update": it.next_update.map(date::format),
        "revoked_certificates": entries.collect::<Map>(),
        "extensions": extensions::describe(&it.extensions),
        "signature_algorithm": it.signed.algorithm(),
    }))
}

/// Whether a certificate has expired, or will have in some days.
#[function(needs(read("{certificate}")))]
pub fn expires(
    /// The certificate.
    certificate: Material,
    /// How many days ahead to look.
    #[arg(default = 0)]
    days: f64,
) -> Result<bool> {
    Ok(certificate.certificate()?.has_ended_in(days))
}

/// A certificate's `path` and `cn`, and whether it has `expired`.
#[function(needs(read("{certificate}")))]
pub fn expired(
    /// The certificate.
    certificate: Material,
) -> Result<Map> {
    expiry(&certificate, Map::new(), "expired", 0.0)
}

/// A certificate's `path` and `cn`, and whether it `will_expire` within some days.
#[function(needs(read("{certificate}")))]
pub fn will_expire(
    /// The certificate.
    certificate: Material,
    /// How many days ahead to look.
    days: i32,
) -> Result<Map> {
    expiry(
        &certificate,
        Map::from_iter([("check_days".into(), days.into())]),
        "will_expire",
        days.into(),
    )
}

fn expiry(source: &Material, mut report: Map, verdict: &str, days: f64) -> Result<Map> {
    let certificate = source.certificate()?;
    report.extend(source.path().map(|path| ("path".into(), path.into())));
    report.extend(
        certificate
            .subject
            .get("CN")
            .map(|name| ("cn".into(), name.into())),
    );
    report.insert(verdict.into(), certificate.has_ended_in(days).into());
    Ok(report)
}

impl Certificate {
    fn has_ended_in(&self, days: f64) -> bool {
        self.not_after <= date::days_from_now(days)
    }
}

/// The size of an RSA or EC key in bits, and `None` for the other kinds.
#[function(needs(use_key("{private_key}")))]
pub fn get_private_key_size(
    /// The key.
    private_key: Material,
    /// What decrypts it.
    passphrase: Option<String>,
) -> Result<Option<u32>> {
    Ok(private_key.key(passphrase.as_deref())?.public.bits)
}

/// The public key of a private key, certificate, signing request or public key, as PEM.
#[function(needs(read("{key}"), use_key("{key}")))]
pub fn get_public_key(
    /// Whatever has the key.
    key: Material,
    /// What decrypts it.
    passphrase: Option<String>,
    /// `asObj`, which no longer has an effect.
    #[arg(rest)]
    obsolete: Map,
) -> Result<String> {
    fields::obsolete(&obsolete, &["asObj"])?;
    Ok(key.public_key(passphrase.as_deref())?.pem())
}

/// Whether a revocation list was signed with the key of a certificate.
#[function(needs(read("{crl}", "{cert}"), use_key("{cert}")))]
pub fn verify_crl(
    /// The list.
    crl: Material,
    /// The certificate, or anything else that `get_public_key` takes.
    cert: Material,
) -> Result<bool> {
    x509::verify(&crl.load::<Crl>()?.signed.der, &cert.public_key(None)?.der)
}

/// Whether a private key belongs to a public one.
#[function(needs(use_key("{private_key}", "{public_key}"), read("{public_key}")))]
pub fn verify_private_key(
    /// The private key.
    private_key: Material,
    /// A certificate, or anything else that `get_public_key` takes.
    public_key: Material,
    /// What decrypts `private_key`.
    passphrase: Option<String>,
) -> Result<bool> {
    Ok(private_key.key(passphrase.as_deref())?.public == public_key.public_key(None)?)
}

/// Whether a certificate was signed with a key. That alone does not make it valid.
#[function(needs(
    read("{certificate}", "{signing_pub_key}"),
    use_key("{signing_pub_key}")
))]
pub fn verify_signature(
    /// The certificate.
    certificate: Material,
    /// Anything that `get_public_key` takes. By default, the certificate itself.
    signing_pub_key: Option<Material>,
    /// What decrypts `signing_pub_key`.
    signing_pub_key_passphrase: Option<String>,
) -> Result<bool> {
    let Certificate {
        signed, public_key, ..
    } = certificate.certificate()?;
    let key = signing_pub_key.map_or(Ok(public_key), |key| {
        key.public_key(signing_pub_key_passphrase.as_deref())
    })?;
    x509::verify(&signed.der, &key.der)
}

fn attributes(name: &Name) -> Map {
    ATTRIBUTES
        .iter()
        .filter_map(|(short, ..)| Some(((*short).into(), name.get(short)?.into())))
        .collect()
}

/// Salt hashes a name as it is encoded, so this is not always OpenSSL's hash, which normalizes it first.
fn name_hash(name: &Name) -> Result<String> {
    Ok(pem::to_hex(
        &hash(Algorithm::Sha1, &name.der)?
            .into_iter()
            .take(4)
            .rev()
            .collect::<Vec<_>>(),
    ))
}

fn serial(digits: &[u8]) -> String {
    pem::to_hex(if digits.is_empty() { &[0] } else { digits })
}
