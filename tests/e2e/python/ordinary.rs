//! Python that was not written with the sandbox in mind, built with the SDK: `ordinary/`.

use std::path::Path;
use std::{env, fs};

use anyhow::Context;
use libtest_mimic::Trial;
use serde_json::json;

use super::{copy, module};
use crate::network::serve_tls;
use crate::support::{
    HttpServer, Minion, Program, Result, assert_holds_no_path, checkout, digest, run, tools,
    trials, write,
};

pub fn trials() -> Vec<Trial> {
    trials![pythons_own_library_goes_through_the_grant: [Python, Salt, Tool("openssl")]]
}

/// A build takes half a minute, so one module has it all.
fn pythons_own_library_goes_through_the_grant() -> Result<()> {
    let minion = Minion::new()?;
    let component = build(&minion)?;
    assert_holds_no_path(&component, [minion.path(""), tools()]);
    write(&minion.path("conf/modules.d/ordinary.wasm"), &component)?;
    let entry = json!({
        "digest": format!("sha256:{}", digest(&component)),
        "write": [minion.root().join("**")],
        "commands": ["cat"],
        "environment": ["COLOUR"],
        "connect": ["tcp://127.0.0.1:*", "tls://localhost:*"],
    });
    minion.policy(&json!({"modules": {"ordinary": entry}}).to_string())?;

    let gone =
        "note.txt is not in the module, which has only what the top level of a file has read";
    let built = json!(["read at the top\n", true, true, "built", gone]);
    let answer = minion.call(&["ordinary.built"])?;
    assert_eq!((answer.ok()?, &*answer.stderr), (&built, ""));

    let machine = minion.call(&["ordinary.machine", "cat"])?;
    assert_eq!(machine.ok()?, &json!(["piped", "red", "root", 0]));
    is_denied(&minion, &["ordinary.machine", "id"], "may not run")?;
    files(&minion)?;
    servers(&minion)
}

/// Builds it in a virtual environment that has `requests`, as Salt's does.
fn build(minion: &Minion) -> Result<Vec<u8>> {
    let (project, venv) = (minion.path("project"), minion.path("venv"));
    copy(&checkout("tests/e2e/python/ordinary"), &project)?;
    let salt = Program::Salt.venv().context("Salt has an environment")?;
    minion.sh(&format!(
        "python3 -m venv --without-pip {venv:?}; cd {salt:?}/lib/python3*/site-packages
         cp -R requests* urllib3* idna* certifi* charset_normalizer* {venv:?}/lib/python3*/site-packages"
    ))?;
    // An author whose Python is the component's has bytecode, which names its folder.
    let bytecode = project.join("__pycache__/module.cpython-314.pyc");
    write(&bytecode, project.to_string_lossy().repeat(10_000))?;
    let mut command = module("build", &project);
    let path = [venv.join("bin"), tools().join("python/bin")];
    command
        .env("PATH", env::join_paths(path)?)
        .env("VIRTUAL_ENV", &venv);
    run(command.env("TMPDIR", minion.root()))?;
    Ok(fs::read(project.join("ordinary.wasm"))?)
}

fn files(minion: &Minion) -> Result<()> {
    let at = |name: &str| minion.root().join(name).display().to_string();
    fs::create_dir(at("work"))?;
    let made = json!(["3", ["copy", "copy/b", "copy/b/one", "left", "two"]]);
    assert_eq!(minion.call(&["ordinary.files", &at("work")])?.ok()?, &made);
    for (name, text) in [("copy/b/one", "1"), ("two", "2"), ("left", "34")] {
        assert_eq!(fs::read_to_string(Path::new(&at("work")).join(name))?, text);
    }

    let (two, left, none) = (at("work/two"), at("work/left"), at("work/none"));
    let look = |path: &str| minion.call(&["ordinary.look", path, path]);
    assert_eq!(look(&two)?.ok()?, &json!([true, true]));
    assert_eq!(look(&none)?.ok()?, &json!([false, false]));
    is_denied(minion, &["ordinary.look", &two, &left], "may not look at")?;
    is_denied(
        minion,
        &["ordinary.search", &two, &at("work/*")],
        "may not read",
    )?;

    let caught = minion.call(&["ordinary.swallow", &two])?;
    assert_eq!(caught.ok()?, "caught True");
    assert!(caught.stderr.contains("went on after this"), "{caught}");
    Ok(())
}

fn servers(minion: &Minion) -> Result<()> {
    write(&minion.root().join("web/page"), "served")?;
    let server = HttpServer::serve(minion.root().join("web"))?;
    let [plain, secure] = [server.address().port(), serve_tls(minion)?].map(|it| it.to_string());
    let answer = minion.call(&["ordinary.fetch", &plain, &plain])?;
    assert_eq!(answer.ok()?, &json!(["served", "served", "served"]));
    is_denied(
        minion,
        &["ordinary.fetch", &secure, &plain],
        "may not connect",
    )?;

    let authority = minion.root().join("ca.crt").display().to_string();
    let trusting = minion.call(&["ordinary.fetch_securely", &secure, &authority])?;
    assert!(
        trusting.ok()?.to_string().contains("served by"),
        "{trusting}"
    );
    let wary = minion.call(&["ordinary.fetch_securely", &secure])?;
    assert!(wary.stderr.contains("certificate verify failed"), "{wary}");
    Ok(())
}

fn is_denied(minion: &Minion, call: &[&str], words: &str) -> Result<()> {
    let answer = minion.call(call)?;
    assert!(
        answer.code == 1 && answer.stderr.contains(words),
        "{answer}"
    );
    Ok(())
}
