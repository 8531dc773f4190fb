//! What a tenant's tree would really do. Each script of `tests/containment/work/` is a trial.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use super::Host;
use crate::support::{HttpServer, Minion, Need, Result, checkout, trial};

const PACKAGES: &[&str] = &["cron", "curl", "git", "openssh-client", "python3-venv"];

pub fn trials() -> Vec<Trial> {
    let scripts = fs::read_dir(checkout("tests/containment/work"));
    let trial = |script: fs::DirEntry| {
        let path = script.path();
        let name = path.file_stem().unwrap_or_default().display();
        let name = format!("tenants::work::{name}");
        trial(name, &[Need::Debian], move || check(&path))
    };
    let scripts = scripts.expect("the checkout has this folder");
    scripts.flatten().map(trial).collect()
}

fn check(script: &Path) -> Result<()> {
    let server = HttpServer::serve(checkout("tests/containment/host/www"))?;
    let host = Host::on(Minion::in_debian(PACKAGES)?, server.url(), false)?;
    let helpers = fs::read_to_string(checkout("tests/containment/host/helpers.sh"))?;
    host.sh(&(helpers + &fs::read_to_string(script)?)).map(drop)
}
