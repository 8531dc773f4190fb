//! X.509 extensions: built from Salt's settings, described in Salt's words, and compared.

mod build;
mod describe;
mod general_name;
mod setting;
mod words;

use saltern_sdk::x509::Extension;
use saltern_sdk::{Map, Result, ResultExt, Value, bail, json};

use crate::der::Element;
use crate::objects::{Certificate, Name, PublicKey};

/// What an extension may refer to.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub subject_key: Option<&'a PublicKey>,
    pub signer: Option<Signer<'a>>,
}

/// The certificate of whoever signs, which may be the one that is being made.
#[derive(Clone, Copy)]
pub struct Signer<'a> {
    pub issuer: &'a Name,
    pub serial: &'a [u8],
    pub public_key: &'a PublicKey,
    pub extensions: &'a [Extension],
}

impl Certificate {
    pub fn as_signer(&self) -> Signer<'_> {
        Signer {
            issuer: &self.issuer,
            serial: &self.serial,
            public_key: &self.public_key,
            extensions: &self.extensions,
        }
    }
}

/// Where an extension stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Certificate,
    Request,
    Crl,
    CrlEntry,
}

/// One kind of extension.
pub struct Kind {
    /// Its argument's name, and then its older spellings.
    pub names: &'static [&'static str],
    oid: &'static str,
    places: &'static [Place],
    build: fn(&setting::Setting, Context<'_>) -> Result<Vec<u8>>,
    describe: fn(Element<'_>) -> Option<Value>,
}

const SUBJECT_KEY_ID: &str = "2.5.29.14";
const SUBJECT_ALT_NAME: &str = "2.5.29.17";
const CRL_NUMBER: &str = "2.5.29.20";

/// Every kind, in the order that Salt writes them.
#[rustfmt::skip]
pub const KINDS: &[Kind] = {
    use Place::{Certificate, Crl, CrlEntry, Request};
    macro_rules! kinds {
        ($($names:expr, $oid:expr, $places:expr, $build:ident, $describe:ident;)+) => {
            &[$(Kind { names: &$names, oid: $oid, places: &$places, build: build::$build, describe: describe::$describe }),+]
        };
    }
    kinds! {
        ["basicConstraints", "X509v3 Basic Constraints"], "2.5.29.19", [Certificate, Request], basic_constraints, basic_constraints;
        ["keyUsage", "X509v3 Key Usage"], "2.5.29.15", [Certificate, Request], key_usage, key_usage;
        ["extendedKeyUsage", "X509v3 Extended Key Usage"], "2.5.29.37", [Certificate, Request], purposes, purposes;
        ["subjectKeyIdentifier", "X509v3 Subject Key Identifier"], SUBJECT_KEY_ID, [Certificate, Request], subject_key_id, subject_key_id;
        ["authorityKeyIdentifier", "X509v3 Authority Key Identifier"], "2.5.29.35", [Certificate, Crl], authority_key_id, authority_key_id;
        ["issuerAltName", "X509v3 Issuer Alternative Name", "issuserAltName"], "2.5.29.18", [Certificate, Crl], issuer_names, names;
        ["authorityInfoAccess", "Authority Information Access"], "1.3.6.1.5.5.7.1.1", [Certificate, Crl], access, access;
        ["subjectAltName", "X509v3 Subject Alternative Name"], SUBJECT_ALT_NAME, [Certificate, Request], names, names;
        ["crlDistributionPoints", "X509v3 CRL Distribution Points"], "2.5.29.31", [Certificate], distribution_points, distribution_points;
        ["issuingDistributionPoint", "X509v3 Issuing Distribution Point"], "2.5.29.28", [Crl], issuing_point, issuing_point;
        ["certificatePolicies", "X509v3 Certificate Policies"], "2.5.29.32", [Certificate, Request], policies, policies;
        ["policyConstraints", "X509v3 Policy Constraints"], "2.5.29.36", [Certificate, Request], policy_constraints, policy_constraints;
        ["inhibitAnyPolicy", "X509v3 Inhibit Any Policy"], "2.5.29.54", [Certificate, Request], number, number;
        ["nameConstraints", "X509v3 Name Constraints"], "2.5.29.30", [Certificate, Request], name_constraints, name_constraints;
        ["noCheck", "OCSP No Check"], "1.3.6.1.5.5.7.48.1.5", [Certificate, Request], no_check, no_check;
        ["tlsfeature", "TLS Feature"], "1.3.6.1.5.5.7.1.24", [Certificate, Request], tls_features, tls_features;
        ["nsComment", "Netscape Comment"], "2.16.840.1.113730.1.13", [Certificate, Request], comment, nothing;
        ["nsCertType", "Netscape Certificate Type"], "2.16.840.1.113730.1.1", [Certificate, Request], netscape_type, nothing;
        ["cRLNumber", "X509v3 CRLNumber"], CRL_NUMBER, [Crl], number, number;
        ["deltaCRLIndicator", "X509v3 Delta CRL Indicator"], "2.5.29.27", [Crl], number, number;
        ["freshestCRL", "x509v3 Freshest CRL"], "2.5.29.46", [Crl], distribution_points, distribution_points;
        ["certificateIssuer"], "2.5.29.29", [CrlEntry], names, names;
        ["CRLReason"], "2.5.29.21", [CrlEntry], reason, reason;
        ["invalidityDate"], "2.5.29.24", [CrlEntry], date, date;
    }
};

impl Kind {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The kind that `name` is a spelling of, if it may stand at `place`.
    pub fn find(name: &str, place: Place) -> Option<&'static Self> {
        let is_list = !matches!(place, Place::Certificate | Place::Request);
        // These are keys of a map, where no other argument can be meant.
        let fits = |known: &&str| *known == name || is_list && known.eq_ignore_ascii_case(name);
        KINDS
            .iter()
            .find(|kind| kind.names.iter().any(fits) && kind.places.contains(&place))
    }

    fn make(&self, value: &Value, context: Context<'_>) -> Result<Extension> {
        let setting = setting::Setting::new(value);
        let critical = match self.name() {
            "authorityInfoAccess" | "freshestCRL" => false,
            name @ ("subjectKeyIdentifier" | "authorityKeyIdentifier" | "cRLNumber")
                if setting.critical =>
            {
                bail!("{name} must be marked as non-critical")
            }
            _ => setting.critical,
        };
        Ok(Extension {
            oid: self.oid.into(),
            critical,
            value: (self.build)(&setting, context).context(self.name())?,
        })
    }

    fn read(&self, extension: &Extension) -> Option<Value> {
        (self.describe)(Element::parse(&extension.value)?)
    }
}

/// The extensions that `fields` sets for a certificate or request, and then those of `requested`
/// that it leaves open. A field that is `None` keeps its extension out.
pub fn from_fields(
    fields: &Map,
    requested: &[Extension],
    place: Place,
    context: Context<'_>,
) -> Result<Vec<Extension>> {
    let (mut set, mut copied) = (Vec::new(), Vec::new());
    for kind in KINDS.iter().filter(|kind| kind.places.contains(&place)) {
        match fields.get(kind.name()) {
            Some(Value::Null) => {}
            Some(value) => set.push(kind.make(value, context)?),
            None if kind.places.contains(&Place::Request) && !kind.name().starts_with("ns") => {
                copied.extend(find(requested, kind.oid).cloned());
            }
            None => {}
        }
    }
    Ok([set, copied].concat())
}

/// The extensions of a revocation list or of one of its entries, in the order given.
pub fn from_map(settings: &Map, place: Place, context: Context<'_>) -> Result<Vec<Extension>> {
    let make = |(name, value): (&String, _)| match Kind::find(name, place) {
        Some(kind) => kind.make(value, context),
        None => {
            let valid: Vec<_> = KINDS
                .iter()
                .filter(|kind| kind.places.contains(&place))
                .map(Kind::name)
                .collect();
            bail!(
                "'{name}' is not an extension that can stand here. Valid: {}",
                valid.join(", ")
            )
        }
    };
    settings.iter().map(make).collect()
}

/// The extensions that Salt knows, as its `read_*` functions show them.
pub fn describe(extensions: &[Extension]) -> Map {
    let entry = |kind: &Kind| {
        let extension = find(extensions, kind.oid)?;
        let mut fields = Map::from_iter([("critical".to_owned(), extension.critical.into())]);
        fields.append(kind.read(extension)?.as_object_mut()?);
        Some((kind.name().to_owned(), fields.into()))
    };
    KINDS.iter().filter_map(entry).collect()
}

/// What Salt's `changes` say of two sets of extensions, if they differ.
pub fn compare(current: &[Extension], wanted: &[Extension]) -> Option<Value> {
    let lacking = |all: &[Extension], others| -> Vec<_> {
        all.iter()
            .filter(|it| find(others, &it.oid).is_none())
            .map(label)
            .collect()
    };
    let differs = |new: &&Extension| {
        find(current, &new.oid)
            .is_some_and(|old| old.critical != new.critical || !same_value(old, new))
    };
    let changed: Vec<_> = wanted.iter().filter(differs).map(label).collect();
    difference(lacking(wanted, current), changed, lacking(current, wanted))
}

/// Salt's report of how two collections differ, if they do.
pub fn difference(added: Vec<String>, changed: Vec<String>, removed: Vec<String>) -> Option<Value> {
    (added.len() + changed.len() + removed.len() > 0)
        .then(|| json!({"added": added, "changed": changed, "removed": removed}))
}

/// The value of a revocation list's `cRLNumber`.
pub fn crl_number(extensions: &[Extension]) -> Option<u64> {
    Element::parse(&find(extensions, CRL_NUMBER)?.value)?.number()
}

/// Another issuer may have chosen other string types for the same meaning.
fn same_value(old: &Extension, new: &Extension) -> bool {
    old.value == new.value
        || kind_of(new).is_some_and(|kind| {
            kind.read(new)
                .is_some_and(|meaning| kind.read(old) == Some(meaning))
        })
}

fn label(extension: &Extension) -> String {
    let label = match kind_of(extension).map(Kind::name) {
        Some("crlDistributionPoints") => "cRLDistributionPoints",
        Some("noCheck") => "OCSPNoCheck",
        Some("tlsfeature") => "TLSFeature",
        name => name.unwrap_or(&extension.oid),
    };
    label.to_owned()
}

fn kind_of(extension: &Extension) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.oid == extension.oid)
}

fn find<'a>(extensions: &'a [Extension], oid: &str) -> Option<&'a Extension> {
    extensions.iter().find(|extension| extension.oid == oid)
}
