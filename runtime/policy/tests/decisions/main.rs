//! Manifests, policy files and grants, as tables and properties.

mod advice;
mod bounds;
mod files;
mod libraries;
mod links;
mod manifests;
mod narrowing;

use std::path::Path;
use std::sync::Arc;

use saltern_formats::yaml;
use saltern_policy::{
    Capability, Denial, Grant, Lookups, Manifest, Module, Origin, Policy, PolicyError, Request,
};
use saltern_value::{Dict, Value};
use serde_json::json;

const DIGEST: &str = "sha256:9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c";

fn policy(text: &str) -> Result<Policy, PolicyError> {
    Policy::parse([(
        Path::new("a.yaml"),
        text.replace("DIGEST", DIGEST).as_bytes(),
    )])
}

fn author(text: &str, tenant: Option<&str>) -> Grant {
    Grant::author(Arc::new(policy(text).unwrap()), tenant).unwrap()
}

fn manifest_json(params: serde_json::Value, needs: serde_json::Value) -> Vec<u8> {
    let function = json!({"name": "demo.run", "kind": "state", "params": params, "needs": needs});
    json!({"format": 1, "name": "demo", "version": "1", "functions": [function]})
        .to_string()
        .into_bytes()
}

fn map(text: &str) -> Dict {
    yaml::parse(text).unwrap().as_dict().unwrap().clone()
}

struct Host;

impl Lookups for Host {
    fn home(&self, user: Option<&str>) -> Option<String> {
        Some(format!("/home/{}", user.unwrap_or("me")))
    }

    fn setting(&self, name: &str) -> Option<Value> {
        (name == "hosts.file").then(|| "/etc/hosts".into())
    }

    fn signing_policy(&self, policy: &str, entry: &str) -> Option<Value> {
        Some(format!("/pki/{policy}/{entry}").into())
    }
}

/// The grant for a call with these named `arguments`, of a function that takes any and has `needs`.
fn call(caller: &Grant, origin: Origin, needs: serde_json::Value, arguments: &str) -> Grant {
    let params =
        json!([{"name": "config", "default": ".ssh/keys"}, {"name": "kwargs", "kind": "rest"}]);
    let manifest = Manifest::parse(&manifest_json(params, needs)).unwrap();
    let function = &manifest.functions[0];
    let values = function
        .match_arguments(&[], &map(arguments))
        .unwrap()
        .values;
    caller.narrow(
        Arc::new(Module {
            name: "demo".into(),
            digest: DIGEST.into(),
            origin,
        }),
        function,
        &values,
        &Host,
    )
}

/// Checks a request written as a capability, a space and an object.
fn ask(grant: &Grant, text: &str) -> Result<(), Box<Denial>> {
    use Capability::*;
    let (name, object) = text.split_once(' ').unwrap_or((text, ""));
    let words: Vec<_> = object.split(' ').map(str::to_owned).collect();
    grant.check(&match Capability::from_name(name).unwrap() {
        can @ (Probe | Change) => Request::command(can, &words),
        can @ (Stat | Read | Write | ReadKey | UseKey | Parents | Link | Chown) => {
            Request::path(can, Path::new(object))
        }
        can => Request::name(can, object),
    })
}

#[track_caller]
fn decides(grant: &Grant, allowed: &[&str], denied: &[&str]) {
    for request in allowed {
        assert_eq!(ask(grant, request), Ok(()), "{request}");
    }
    for request in denied {
        assert!(ask(grant, request).is_err(), "{request} was allowed");
    }
}
