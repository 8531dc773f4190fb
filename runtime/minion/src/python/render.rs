//! Files for the `py` renderer: states, pillar and templates that have a function `run`.

use saltern_render::Source;
use saltern_value::{Dict, Value, dict};

use super::file::Found;
use super::search::read;
use super::{Kind, PythonFile};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// What the file's `run` returns.
pub(crate) fn render(
    caller: &Caller,
    source: &Source,
    is_pillar: bool,
    variables: &Dict,
) -> Result<Value> {
    let tenant = caller.call.grant().tenant().map(|(name, _)| name);
    let saltenv = variables.get("saltenv").unwrap_or_default();
    let saltenv = saltenv.as_str().filter(|name| *name != "base");
    let owners = [tenant, is_pillar.then_some("pillar"), saltenv];
    let owners = Vec::from_iter(owners.into_iter().flatten());
    let (job, path) = (&caller.job, &*source.name);
    let name = [&owners[..], &[path]].concat().join(":");
    let is_signed = job.minion.policy.signer_of(&name).is_some();
    let signature = || {
        let files = if is_pillar {
            &job.pillar_files
        } else {
            &job.files
        };
        let path = is_signed.then(|| format!("{path}.minisig"))?;
        read(&**files, saltenv.unwrap_or("base"), &path)
    };
    let found = Found {
        kind: Kind::Render,
        is_tenants: tenant.is_some(),
        name,
        path,
        bytes: Ok(&source.bytes),
    };
    let file = PythonFile::new(&job.minion.policy, found, signature);
    file.admit()?;
    let context = own_variables(variables);
    file.operate(caller, "render", dict! { "context" => context })
}

/// A template's variables but for those that a file asks for as it needs them, under its own grant.
pub(super) fn own_variables(variables: &Dict) -> Dict {
    let own = variables.copy();
    for name in ["grains", "pillar", "opts"] {
        own.remove(name);
    }
    own
}

/// The text of a `template: py`.
pub(crate) fn render_text(caller: &Caller, source: &Source, variables: &Dict) -> Result<String> {
    let all = dict! { "saltenv" => caller.saltenv.clone() };
    all.update(variables);
    match render(&caller.aside(), source, false, &all)? {
        Value::Str(text) => Ok(text.to_string()),
        other => Err(Error::Failed(format!(
            "run() in {} returned a {}, and a template must return a str",
            source.name,
            other.type_name()
        ))),
    }
}
