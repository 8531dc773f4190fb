//! Certificates.

mod order;
mod own_key;
mod packaging;
pub mod policy;
pub mod remote;
pub mod state;

use saltern_sdk::{Args, Needs, Result, Value, bail, file, function, log, needs};

use self::order::{Keys, Order};
use self::packaging::Packaging;
use crate::extensions::Place;
use crate::fields;
use crate::material::{Container, Material};
use crate::objects::Certificate;
use crate::output::{self, Output};

/// What it takes to have a certificate issued, here or by a CA.
const ISSUE: Needs = needs!(
    policy::SIGN,
    remote::ASK,
    use_key("{signing_private_key}", "{private_key}", "{public_key}"),
    read(
        "{signing_cert}",
        "{public_key}",
        "{csr}",
        "{append_certs[]}"
    ),
    write("{copypath}/*.crt"),
);

/// Who signs, and under which policy.
#[derive(Args)]
pub struct Authority {
    /// The minion that signs, which the master's `peer` setting must let this one ask. By default, this one.
    ca_server: Option<String>,
    /// One of the signer's `x509_signing_policies`. What it sets overrides these arguments.
    signing_policy: Option<String>,
}

impl Authority {
    /// The CA's minion and policy, unless this minion signs.
    fn remote(&self) -> Result<Option<(&str, &str)>> {
        match (
            self.ca_server
                .as_deref()
                .filter(|server| !server.is_empty()),
            &self.signing_policy,
        ) {
            (None, _) => Ok(None),
            (Some(server), Some(policy)) => Ok(Some((server, policy))),
            (Some(_), None) => bail!(
                "signing_policy must be specified to request a certificate from a remote ca_server"
            ),
        }
    }

    /// `order` as the signer will see it.
    fn effective(&self, order: &Order) -> Result<Order> {
        let policy = match (self.remote()?, &self.signing_policy) {
            (Some((server, name)), _) => remote::policy(server, name)?,
            (None, Some(name)) => Some(policy::local(name)?)
                .filter(|policy| !policy.is_empty())
                .ok_or_else(|| format!("There is no signing policy '{name}' under x509_signing_policies, in pillar or the minion's configuration"))?,
            (None, None) => return Ok(order.clone()),
        };
        Order::from_map(policy::impose(policy, order.to_map()?))
    }

    /// The order to hand to the signer, with its keys. A CA applies its own policy.
    fn resolve(&self, order: &Order, keys: Keys) -> Result<(Order, Keys)> {
        let is_local = self.remote()?.is_none();
        let order = if is_local {
            self.effective(order)?
        } else {
            order.clone()
        };
        let keys = order.keys(keys, is_local)?;
        Ok((order, keys))
    }

    /// Has what [`Self::resolve`] gave signed.
    fn issue(&self, order: &Order, keys: &Keys) -> Result<Certificate> {
        match self.remote()? {
            Some((server, policy)) => remote::sign(server, policy, order, keys),
            None => order.sign(keys.clone()),
        }
    }
}

/// Issues a certificate, and returns it or writes it to `path`.
#[function(needs(
    ISSUE,
    write("{path}"),
    read("{private_key}"),
    read_key("{private_key}")
))]
pub fn create_certificate(
    #[arg(flatten)] authority: Authority,
    #[arg(flatten)] packaging: Packaging,
    #[arg(flatten)] output: Output,
    /// Replace a file that is at `path`.
    #[arg(default = true)]
    overwrite: bool,
    #[arg(flatten)] mut order: Order,
) -> Result<Value> {
    order.fields = fields::respell(order.fields);
    fields::warnings(&order.fields, Place::Certificate)
        .iter()
        .for_each(|warning| log::warning(warning));
    if let Some(path) = &output.path
        && !overwrite
        && file::exists(path)?
    {
        return Ok(format!("The file at {path} exists and overwrite was set to false").into());
    }
    let (order, keys) = authority.resolve(&order, Keys::default())?;
    let embedded = match (&output.path, packaging.encoding) {
        (None, Container::Pkcs12) => {
            let key = order.private_key.as_ref().ok_or(
                "Returning PKCS#12 reveals its key, which must therefore be given as private_key",
            )?;
            Some(key.revealed_key(order.private_key_passphrase.as_deref())?)
        }
        _ => keys.subject.clone(),
    };
    let chain = packaging.chain(embedded.as_ref())?;
    output.deliver(
        "Certificate",
        &packaging.pack(&authority.issue(&order, &keys)?, chain, embedded.as_ref())?,
    )
}

/// Returns a certificate in another encoding, with its chain or its private key.
#[function(needs(
    read("{certificate}", "{append_certs[]}", "{private_key}"),
    read_key("{private_key}")
))]
pub fn encode_certificate(
    /// The certificate.
    certificate: Material,
    #[arg(flatten)] packaging: Packaging,
    /// The certificate's key, for PKCS#12.
    private_key: Option<Material>,
    /// What decrypts `private_key`.
    private_key_passphrase: Option<String>,
    /// Return bytes, instead of text or base64.
    raw: bool,
) -> Result<Value> {
    if private_key.is_some() && packaging.encoding != Container::Pkcs12 {
        bail!("Embedding private keys is only supported for pkcs12 encoding");
    }
    let key = private_key
        .map(|key| key.revealed_key(private_key_passphrase.as_deref()))
        .transpose()?;
    let chain = packaging.chain(key.as_ref())?;
    output::returned(
        &packaging.pack(&certificate.certificate()?, chain, key.as_ref())?,
        raw,
    )
}
