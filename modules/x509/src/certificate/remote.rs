//! Signing by a CA on another minion. Both sides speak Salt's own messages, so either may be Salt.

use saltern_sdk::{
    Arg, Bytes, Error, Map, Needs, Result, Value, ValueExt, bail, context, function, json, log,
    modules, needs, regex, run,
};

use super::order::{Keys, Order};
use super::policy::{self, SIGN};
use crate::material::Material;
use crate::objects::{Certificate, Object};
use crate::{fields, pem};

/// What it takes to ask a CA.
pub const ASK: Needs = needs!(
    call("publish.publish", when = "ca_server"),
    publish("x509.sign_remote_certificate", when = "ca_server")
);

/// What never leaves the minion that has it.
const SECRETS: [&str; 4] = [
    "signing_private_key",
    "signing_private_key_passphrase",
    "private_key",
    "private_key_passphrase",
];

fn ask(server: &str, policy: &str, kwargs: Map, policy_only: bool) -> Result<Value> {
    let arguments = json!({"arg": [policy, kwargs, policy_only], "timeout": 60});
    let answers = modules::call_with(
        "publish.publish",
        &[server.into(), "x509.sign_remote_certificate".into()],
        arguments,
    )?;
    let Some(answer) = answers
        .as_object()
        .and_then(|answers| answers.values().next())
    else {
        bail!(
            "ca_server did not respond. Check that {server} is up, and that the master's `peer` setting permits x509.sign_remote_certificate."
        );
    };
    let errors = Vec::<String>::from_value(answer["errors"].clone())?;
    match answer.get("data") {
        None => bail!(
            "Received invalid return value from ca_server: {}",
            answer.to_text()
        ),
        Some(_) if !errors.is_empty() => bail!("ca_server reported errors:\n{}", errors.join("\n")),
        Some(data) => Ok(data.clone()),
    }
}

/// A CA's signing policy. It is asked for once in a job.
pub fn policy(server: &str, name: &str) -> Result<Map> {
    let key = json!(["policy", server, name]).to_string();
    if let Some(policy) = run::get(&key)? {
        return Ok(policy);
    }
    let mut policy = fields::respell(Map::from_value(ask(server, name, Map::new(), true)?)?);
    if let Some(certificate) = policy.get_mut("signing_cert") {
        *certificate = pem::encode(Certificate::LABEL, &received(certificate)?.signed.der).into();
    }
    run::set(&key, &policy)?;
    Ok(policy)
}

/// Has a CA sign `order`.
pub fn sign(server: &str, policy: &str, order: &Order, keys: &Keys) -> Result<Certificate> {
    let (key, request) = (order.stated_key(keys)?, order.request()?);
    let mut kwargs = order.to_map()?;
    kwargs.retain(|name, _| !SECRETS.contains(&name.as_str()));
    kwargs.extend(
        key.as_ref()
            .map(|key| ("public_key".into(), json!(Bytes(key.der.clone())))),
    );
    kwargs.extend(
        request
            .as_ref()
            .map(|request| ("csr".into(), json!(Bytes(request.signed.der.clone())))),
    );
    let certificate = received(&ask(server, policy, kwargs, false)?)?;
    if key
        .or(request.map(|request| request.public_key))
        .is_some_and(|key| key != certificate.public_key)
    {
        bail!(
            "ca_server returned a certificate for another key. Check that its policy '{policy}' has a signing_cert."
        );
    }
    Ok(certificate)
}

/// A certificate from a peer, who cannot name a file of ours.
fn received(data: &Value) -> Result<Certificate> {
    match Material::from_value(data.clone()) {
        Ok(bytes @ Material::Bytes(_)) => bytes.certificate(),
        _ => bail!("ca_server did not return a certificate: {}", data.to_text()),
    }
}

/// Signs a certificate for another minion, under one of this minion's signing policies.
///
/// It returns `data`, the certificate as DER, and a list of `errors`. It can use only the files
/// that the policy names, whatever the request says.
#[function(needs(SIGN, call("publish.runner"), publish("match.compound_matches")))]
pub fn sign_remote_certificate(
    /// The policy's name. Its `minions`, a glob or a compound target, says who may use it.
    signing_policy: Option<String>,
    /// The arguments of `create_certificate`, with `public_key` and `csr` as DER.
    kwargs: Map,
    /// Only return the policy, without its private key.
    get_signing_policy_only: bool,
    /// What the master says of the job. The asker's id is taken from the host, never from here.
    #[arg(rest, name = "job")]
    _job: Map,
) -> Value {
    let answer =
        permitted_policy(signing_policy.as_deref()).and_then(
            |policy| match get_signing_policy_only {
                true => published(policy),
                false => {
                    let order = Order::from_map(policy::impose(policy, fields::respell(kwargs)))?;
                    Ok(json!(Bytes(
                        order.sign(order.keys(Keys::default(), true)?)?.signed.der
                    )))
                }
            },
        );
    match answer {
        Ok(data) => json!({"data": data, "errors": []}),
        Err(error) => {
            log::error(error.message());
            json!({"data": null, "errors": [error.message()]})
        }
    }
}

fn permitted_policy(name: Option<&str>) -> Result<Map> {
    let mut policy = name.map(policy::local).transpose()?.unwrap_or_default();
    if policy.is_empty() {
        bail!("signing_policy must be specified and defined on signing minion");
    }
    if let Some(target) = policy.shift_remove("minions") {
        let asker = context::current()
            .peer
            .ok_or("minion sending this request could not be identified")?;
        let target = target
            .as_str()
            .ok_or("the policy's `minions` must be text")?;
        if !is_targeted(target, &asker)? {
            bail!("minion not permitted to use specified signing policy");
        }
    }
    Ok(policy)
}

fn is_targeted(target: &str, minion: &str) -> Result<bool> {
    if !target.contains('@') {
        return Ok(regex::glob_matches(target, minion));
    }
    // Only the master knows another minion's grains and pillar.
    let verdict = modules::call_with(
        "publish.runner",
        &["match.compound_matches".into()],
        json!({"arg": [target, minion]}),
    )?;
    let unknown = "Could not check minion match for compound expression. Is this minion allowed to run `match.compound_matches` on the master?";
    Ok(verdict.get("res").ok_or_else(|| Error::failed(unknown))? == minion)
}

fn published(mut policy: Map) -> Result<Value> {
    policy.retain(|name, _| !SECRETS.contains(&name.as_str()));
    if let Some(certificate) = policy.get_mut("signing_cert") {
        *certificate = json!(Bytes(
            Material::from_value(certificate.take())?
                .certificate()?
                .signed
                .der
        ));
    }
    Ok(policy.into())
}
