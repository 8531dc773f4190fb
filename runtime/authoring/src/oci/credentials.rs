//! What `docker login` has stored.

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::files;

/// What a registry knows a user by.
pub(super) enum Credentials {
    /// `USER:PASSWORD`, in Base64.
    Basic(String),
    /// An OAuth refresh token.
    Identity(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: BTreeMap<String, Login>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: String,
    identitytoken: String,
}

/// The credentials for a registry's host, if there are any.
pub(super) fn find(registry: &str) -> Result<Option<Credentials>> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let path = folder
        .or_else(|| Some(env::home_dir()?.join(".docker")))
        .map(|it| it.join("config.json"));
    let Some(path) = path.filter(|path| path.exists()) else {
        return Ok(None);
    };
    let config: DockerConfig = serde_json::from_str(&files::read_text(&path)?)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let server = match registry {
        "docker.io" => "https://index.docker.io/v1/",
        other => other,
    };
    let helper = config
        .cred_helpers
        .get(server)
        .unwrap_or(&config.creds_store);
    if !helper.is_empty() {
        let program = format!("docker-credential-{helper}");
        return ask_helper(&program, server)
            .with_context(|| format!("cannot get credentials from {program}"));
    }
    let login = config
        .auths
        .into_iter()
        .find(|(key, _)| host_of(key) == host_of(server));
    Ok(login.and_then(
        |(
            _,
            Login {
                auth,
                identitytoken,
            },
        )| {
            if identitytoken.is_empty() {
                (!auth.is_empty()).then_some(Credentials::Basic(auth))
            } else {
                Some(Credentials::Identity(identitytoken))
            }
        },
    ))
}

/// Older logins are stored under a URL.
fn host_of(server: &str) -> &str {
    let rest = server.split_once("://").map_or(server, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest)
}

fn ask_helper(program: &str, server: &str) -> Result<Option<Credentials>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let mut child = Command::new(program)
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // If it ends without reading, its answer says why.
        let _ = input.write_all(server.as_bytes());
    }
    let output = child.wait_with_output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        if text.contains("credentials not found") {
            return Ok(None);
        }
        bail!("{}: {}", output.status, text.trim());
    }
    let Answer { username, secret } = serde_json::from_str(&text)?;
    Ok(Some(match username.as_str() {
        "<token>" => Credentials::Identity(secret),
        _ => Credentials::Basic(BASE64_STANDARD.encode(format!("{username}:{secret}"))),
    }))
}
