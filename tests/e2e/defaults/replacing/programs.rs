//! The states that have a program fill a folder: `git` and `virtualenv`.

use std::fs;

use anyhow::ensure;
use libtest_mimic::Trial;

use super::{REPOSITORY, apply, declare, fails_harmlessly, predict};
use crate::support::{Answer, HttpServer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_git_state_that_fails_keeps_the_folder: [Tool("git")],
        git_saves_no_login: [Tool("git")],
        a_login_that_a_clone_has_saved_is_removed: [Tool("git")],
        a_virtualenv_that_cannot_be_made_anew_stays,
    ]
}

fn a_git_state_that_fails_keeps_the_folder() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh(&format!(
        "{REPOSITORY}; mkdir site; echo precious > site/data"
    ))?;
    let present = "name: $R/site, force: true";
    declare(
        &minion,
        "git.present",
        &format!("{present}, user: nosuchuser"),
    )?;
    fails_harmlessly(&minion, "nosuchuser")?;
    for (function, arguments, cause) in [
        (
            "git.detached",
            "name: $R/../rpeo, rev: main",
            "Clone failed",
        ),
        (
            "git.detached",
            "name: $R/../repo, rev: mian",
            "'mian' does not exist",
        ),
        (
            "git.latest",
            "name: $R/../rpeo",
            "Failed to check remote refs",
        ),
        ("git.latest", "name: $R/../repo, branch: a..b", "a..b"),
    ] {
        declare(
            &minion,
            function,
            &format!("{arguments}, target: $R/site, force_clone: true"),
        )?;
        fails_harmlessly(&minion, cause)?;
    }
    declare(&minion, "git.present", present)?;
    minion.policy("commands: []")?;
    let foreseen = predict(&minion)?;
    ensure!(foreseen.stdout.contains("Denied by policy"), "{foreseen}");
    fails_harmlessly(&minion, "Denied by policy")
}

const LOGIN: &str = "app:plum's @=Orchard%-4471";
const ESCAPED: &str = "app:plum%27s%20%40=Orchard%25-4471";

/// Serves `/app.git` to those who give `login`.
fn serve(minion: &Minion, login: &'static str) -> Result<HttpServer> {
    minion.sh(REPOSITORY)?;
    minion.sh(
        "git clone -q --bare ../repo $STATES/app.git; git -C $STATES/app.git update-server-info",
    )?;
    HttpServer::serve_to(Some(login), minion.path("states"))
}

fn git_saves_no_login() -> Result<()> {
    for (login, escaped) in [(LOGIN, ESCAPED), ("plum-token:", "plum-token")] {
        let minion = Minion::new()?;
        let server = serve(&minion, login)?;
        // The user's git would store each password that works.
        minion.sh("git config --file .gitconfig credential.helper store")?;
        let url = format!("http://{escaped}@{}/app.git", server.address());
        let call = |arguments: &[&str]| {
            let mut command = minion.command(Program::Saltern);
            command
                .env("HOME", minion.root())
                .args(["--out=json", "--retcode-passthrough"]);
            Answer::of(command.args(arguments))
        };
        for (function, more) in [("latest", ""), ("cloned", ""), ("detached", ", rev: main")] {
            let arguments = format!("name: '{url}', target: $R/{function}{more}");
            declare(&minion, &format!("git.{function}"), &arguments)?;
            call(&["state.apply", "main"])?.ok()?;
            call(&["state.apply", "main"])?.unchanged()?;
        }
        call(&[
            "git.clone",
            &format!("{}/plain", minion.root().display()),
            &url,
        ])?
        .ok()?;
        assert_eq!(minion.sh("cat */file")?, "new\n".repeat(4));
        assert_eq!(minion.sh("grep -rl plum . ../run || true")?, "");
    }
    Ok(())
}

fn a_login_that_a_clone_has_saved_is_removed() -> Result<()> {
    let minion = Minion::new()?;
    let server = serve(&minion, LOGIN)?;
    let url = format!("http://{ESCAPED}@{}/app.git", server.address());
    minion.sh(&format!(
        "git -c credential.helper= clone -q {url} app; echo edited > app/file"
    ))?;
    declare(
        &minion,
        "git.latest",
        &format!("name: '{url}', target: $R/app"),
    )?;
    let is_saved = || {
        Result::<_>::Ok(fs::read_to_string(minion.root().join("app/.git/config"))?.contains("plum"))
    };
    let foreseen = predict(&minion)?;
    ensure!(
        foreseen.state("it")?["result"].is_null() && is_saved()?,
        "{foreseen}"
    );
    let answer = apply(&minion)?;
    ensure!(
        answer.state("it")?["changes"]["saved login"] == "removed" && !is_saved()?,
        "{answer}"
    );
    apply(&minion)?.unchanged()
}

fn a_virtualenv_that_cannot_be_made_anew_stays() -> Result<()> {
    let minion = Minion::new()?;
    // It clears the folder, as the real one does, and gets half way unless it finds `works`.
    let maker = r#"#!/bin/sh
for last; do :; done
rm -rf "$last"/*; mkdir "$last/bin"; printf '#!/bin/sh\n! echo "$@" | grep -q install' > "$last/bin/python"
chmod +x "$last/bin/python"; test -e "$0.works""#;
    minion.file("maker", maker)?;
    minion.sh("chmod +x $STATES/maker; mkdir -p env/lib; echo old > env/lib/package")?;
    let arguments = "name: $R/env, clear: true, venv_bin: $R/../states/maker";
    declare(&minion, "virtualenv.managed", arguments)?;
    fails_harmlessly(&minion, "Failed to create virtualenv")?;
    minion.file("maker.works", "")?;
    declare(
        &minion,
        "virtualenv.managed",
        &format!("{arguments}, pip_pkgs: [missing]"),
    )?;
    fails_harmlessly(&minion, "")?;
    declare(&minion, "virtualenv.managed", arguments)?;
    apply(&minion)?.ok()?;
    assert_eq!(minion.sh("ls -A . env")?, ".:\nenv\n\nenv:\nbin\n");
    Ok(())
}
