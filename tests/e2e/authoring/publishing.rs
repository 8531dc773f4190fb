//! From an empty folder, through a real registry, to another minion.

use std::fs;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::registry::Registry;
use super::{Desk, assert_has, turn_to_build};
use crate::support::{HttpServer, Result, checkout, digest, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        journey_in_rust: [Tool("docker-registry"), Tool("skopeo")],
        journey_in_python: [Tool("docker-registry"), Tool("skopeo")],
        the_tutorial_runs: [Tool("docker-registry")],
        dockers_credentials_log_in: [Tool("docker-registry")],
        a_token_logs_in: [Tool("docker-registry")],
        a_changed_blob_is_refused: [Tool("docker-registry")],
    ]
}

fn journey_in_rust() -> Result<()> {
    let _turn = turn_to_build()?;
    journey("rust")
}

fn journey_in_python() -> Result<()> {
    journey("python")
}

fn journey(language: &str) -> Result<()> {
    let (author, operator) = (Desk::new()?, Desk::new()?);
    let registry = Registry::start(Value::Null)?;
    let place = format!("{}/team/hi:0.1.0", registry.address);

    author.sh(&format!(
        "saltern module new hi --lang {language} && cd hi && saltern module build"
    ))?;
    let report = author.sh("cd hi && saltern module test")?;
    assert_has(&report, "ok    writes a greeting");
    let signers = author.sign("hi/hi.wasm", "author")?;
    author.sh(&format!("saltern module push hi/hi.wasm oci://{place}"))?;

    operator.minion.policy(&signers)?;
    let screen = operator.sh(&format!("saltern module install --yes oci://{place}"))?;
    assert_has(&screen, "Signed by author.");
    assert_has(
        &screen,
        "  state hi.greeted may\n    - write /etc/motd.d/{name}\n",
    );
    assert_eq!(
        operator.minion.call(&["hi.hello", "Salt"])?.ok()?,
        "Hello, Salt!"
    );
    let dry =
        operator
            .minion
            .call(&["state.single", "hi.greeted", "nobody-at-all", "test=True"])?;
    assert_eq!(
        dry.state("nobody-at-all")?["changes"]["text"],
        "Hello, nobody-at-all!\n"
    );

    operator.sh(&format!(
        "skopeo --insecure-policy copy --src-tls-verify=false docker://{place} dir:pulled"
    ))?;
    let component = fs::read(author.path("hi/hi.wasm"))?;
    assert!(fs::read(operator.path("pulled").join(digest(&component)))? == component);
    let manifest: Value =
        serde_json::from_slice(&fs::read(operator.path("pulled/manifest.json"))?)?;
    assert_eq!(
        manifest["config"]["mediaType"],
        "application/vnd.wasm.config.v0+json"
    );
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    Ok(())
}

/// The page's `sh` blocks are one script, and what its `text` blocks show must be printed.
fn the_tutorial_runs() -> Result<()> {
    let page = fs::read_to_string(checkout("docs/writing-modules.md"))?;
    let blocks = |kind| {
        page.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(move |it| it.strip_prefix(kind))
    };
    let (desk, registry) = (Desk::new()?, Registry::start(Value::Null)?);
    let script =
        String::from_iter(blocks("sh\n")).replace("localhost:5000", &registry.address.to_string());
    let _turn = turn_to_build()?;
    let output = desk.sh(&script)?;
    assert_ne!(blocks("text\n").count(), 0);
    blocks("text\n").for_each(|shown| assert_has(&output, shown));
    Ok(())
}

fn dockers_credentials_log_in() -> Result<()> {
    let desk = Desk::with_rogue()?;
    // The password is hunter2.
    let users = "author:$2b$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm\n";
    write(&desk.path("users"), users)?;
    let registry =
        Registry::start(json!({"htpasswd": {"realm": "test", "path": desk.path("users")}}))?;
    let host = registry.address.to_string();
    let push = format!("saltern module push rogue.wasm oci://{host}/rogue:1");
    let configure = |config: Value| write(&desk.path("docker/config.json"), config.to_string());
    let login = |password: &str| json!({"auths": {&host: {"auth": openssl::base64::encode_block(format!("author:{password}").as_bytes())}}});

    desk.refused(&push, &format!("Run `docker login {host}`"))?;
    configure(login("wrong"))?;
    desk.refused(&push, "401 Unauthorized")?;
    configure(login("hunter2"))?;
    desk.sh(&push)?;

    configure(json!({"credsStore": "test"}))?;
    let helper = r#"#!/bin/sh
echo '{"Username": "author", "Secret": "hunter2"}'"#;
    write(&desk.minion.path("bin/docker-credential-test"), helper)?;
    let pull = format!("chmod +x ../bin/docker-*; saltern module inspect oci://{host}/rogue:1");
    assert_has(&desk.sh(&pull)?, "Tries things.");
    Ok(())
}

fn a_token_logs_in() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let claims = json!({
        "iss": "issuer", "aud": "registry", "sub": "author", "exp": u32::MAX, "nbf": 0, "iat": 0,
        "access": [{"type": "repository", "name": "rogue", "actions": ["pull", "push"]}],
    });
    desk.sh(&format!(
        r#"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -keyout issuer.key -out issuer.crt
           encode() {{ basenc --base64url -w0 | tr -d =; }}
           chain=$(openssl x509 -in issuer.crt -outform DER | base64 -w0)
           signed=$(printf '{{"alg": "RS256", "x5c": ["%s"]}}' "$chain" | encode).$(printf %s '{claims}' | encode)
           signature=$(printf %s "$signed" | openssl dgst -sha256 -sign issuer.key | encode)
           printf '{{"token": "%s"}}' "$signed.$signature" > token"#
    ))?;
    let issuer = HttpServer::serve(desk.minion.root())?;
    let registry = Registry::start(json!({"token": {
        "realm": format!("{}/token", issuer.url()), "service": "registry", "issuer": "issuer",
        "rootcertbundle": desk.path("issuer.crt"),
    }}))?;
    let place = format!("oci://{}", registry.address);
    desk.sh(&format!(
        "saltern module push rogue.wasm {place}/rogue:1; saltern module inspect {place}/rogue:1"
    ))?;
    desk.refused(
        &format!("saltern module push rogue.wasm {place}/other:1"),
        "401 Unauthorized",
    )
}

fn a_changed_blob_is_refused() -> Result<()> {
    let (desk, registry) = (Desk::with_rogue()?, Registry::start(Value::Null)?);
    let place = format!("oci://{}/rogue", registry.address);
    let pushed = desk.sh(&format!("saltern module push rogue.wasm {place}:1"))?;
    let inspect = pushed.replace("Pushed", "saltern module inspect");
    assert_has(&inspect, "@sha256:");
    desk.sh(&inspect)?;
    desk.refused(
        &format!("saltern module inspect {place}:2"),
        "404 Not Found",
    )?;

    let hash = digest(fs::read(desk.path("rogue.wasm"))?);
    let blob = registry.folder.path().join(format!(
        "docker/registry/v2/blobs/sha256/{hash:.2}/{hash}/data"
    ));
    super::alter(&blob, &blob, &[super::NEWER])?;
    desk.refused(&inspect, "the registry sent something other than sha256:")
}
