//! Any bytes, as a policy file. The minion and each tenant then ask.
#![no_main]

use std::path::Path;
use std::sync::Arc;

use saltern_fuzz::ask_for_everything;
use saltern_policy::{Grant, Policy};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let policy = match Policy::parse([(Path::new("policy.yaml"), bytes)]) {
        Ok(policy) => Arc::new(policy),
        Err(error) => return drop(error.to_string()),
    };
    policy.warnings(&["/etc/salt".into()], |_| Some(1000));
    for tenant in policy.tenants().map(|(name, _)| Some(name)).chain([None]) {
        ask_for_everything(&Grant::author(policy.clone(), tenant).unwrap());
    }
});
