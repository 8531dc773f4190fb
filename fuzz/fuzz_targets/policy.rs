//! Any bytes, as a policy file. The minion and each tenant then ask.
#![no_main]

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_fuzz::ask_for_everything;
use saltern_policy::{Grant, Policy, Surroundings};

/// Has every user, and no folder.
struct Machine([PathBuf; 1]);

impl Surroundings for Machine {
    fn own_folders(&self) -> &[PathBuf] {
        &self.0
    }

    fn user(&self, name: &str) -> Option<(u32, PathBuf)> {
        Some((1000, Path::new("/home").join(name)))
    }

    fn list(&self, _: &Path) -> io::Result<(u32, Vec<PathBuf>)> {
        Err(io::ErrorKind::NotFound.into())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let policy = match Policy::parse([(Path::new("policy.yaml"), bytes)]) {
        Ok(policy) => Arc::new(policy),
        Err(error) => return drop(error.to_string()),
    };
    policy.warnings(&Machine(["/etc/salt".into()]));
    for tenant in policy.tenants().map(|(name, _)| Some(name)).chain([None]) {
        ask_for_everything(&Grant::author(policy.clone(), tenant).unwrap());
    }
});
