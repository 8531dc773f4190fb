//! The states with which a job installs a library or a module.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::installing::{config_files, digest_of, says, shop, sign};
use crate::support::{HttpServer, Minion, Result, digest, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_library_is_predicted_installed_and_kept,
        a_job_uses_the_library_that_it_installs_or_upgrades: [Python],
        a_job_uses_the_module_that_it_installs,
        a_plan_uses_the_library_that_it_installs: [Root, Python],
        a_rollback_says_that_a_library_stays,
        a_download_needs_something_to_vouch_for_it,
        only_the_operator_installs,
    ]
}

/// The state that installs the library `shop`.
fn installing(sources: &str, more: &str) -> String {
    format!("shop: {{library.installed: [sources: [{sources}], allow_unsigned: true, {more}]}}\n")
}

fn fails(minion: &Minion, sls: &str, why: &str) -> Result<()> {
    let before = config_files(minion)?;
    let answer = minion.apply(sls)?;
    assert_ne!(answer.code, 0, "{answer}");
    says(&answer.stdout, &[why]);
    assert_eq!(config_files(minion)?, before);
    Ok(())
}

/// Checks that a dry run predicts what applying `sls` changes for `id`, and that nothing is left to do then.
fn converges(minion: &Minion, sls: &str, id: &str) -> Result<serde_json::Value> {
    let before = config_files(minion)?;
    minion.file("main.sls", sls)?;
    let dry = minion.call(&["state.apply", "main", "test=True"])?;
    assert_eq!(dry.state(id)?["result"], json!(null), "{dry}");
    assert_eq!(config_files(minion)?, before);
    let real = minion.apply(sls)?;
    real.ok()?;
    let changes = &real.state(id)?["changes"];
    assert_eq!(*changes, dry.state(id)?["changes"]);
    minion.apply(sls)?.unchanged()?;
    Ok(changes.clone())
}

fn a_library_is_predicted_installed_and_kept() -> Result<()> {
    let minion = Minion::new()?;
    shop("1.0").save(&minion.path("states/wheels"))?;
    let from_server = installing("salt://wheels/", "");
    let changes = converges(&minion, &from_server, "shop")?;
    assert_eq!(
        changes["versions"],
        json!({"saltext.shop": {"old": null, "new": "1.0"}})
    );
    minion.sh("sed -i 's/def version/def verzion/' ../conf/libraries.d/*")?;
    assert_eq!(
        converges(&minion, &from_server, "shop")?,
        json!({"repaired": true})
    );

    let site = minion.root().join("site");
    shop("2.0").unpack(&site)?;
    let (site, wanted) = (site.display().to_string(), digest_of(&minion, "./site")?);
    let pin = format!("digest: '{wanted}'");
    fails(
        &minion,
        &installing("salt://wheels/", &pin),
        &format!("and not {wanted}"),
    )?;
    fails(
        &minion,
        &installing("salt://absent/", ""),
        "There is no wheel in salt://absent/",
    )?;
    fails(&minion, &installing("", ""), "has no sources")?;
    fails(
        &minion,
        &from_server.replace("true", "false"),
        "add allow_unsigned: True",
    )?;
    let changes = converges(&minion, &installing(&site, &pin), "shop")?;
    assert_eq!(changes["digest"]["new"], wanted);
    fs::remove_dir_all(&site)?;
    minion.apply(&installing(&site, &pin))?.unchanged()?;
    assert_eq!(minion.call(&["library.list"])?.ok()?[0]["digest"], wanted);

    converges(&minion, "shop: library.removed", "shop")?;
    assert_eq!(*minion.call(&["library.list"])?.ok()?, json!([]));
    Ok(())
}

fn a_job_uses_the_library_that_it_installs_or_upgrades() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    let note = minion.root().join("note");
    let sls = installing("'salt://{{ pillar.release }}/'", "")
        + &format!("write: {{module.run: [note.write: [{note:?}]]}}\n");
    let entry = format!("modules: {{shop: {{write: [{note:?}]}}}}");
    for (version, policy) in [("1.0", &*entry), ("2.0", &entry), ("3.0", "trust: [shop]")] {
        let module = format!(
            "def write(path):\n    with open(path, 'w') as file:\n        file.write({version:?})\n"
        );
        let wheel = shop(version).with("saltext/shop/modules/note.py", module);
        wheel.save(&minion.path("states").join(version))?;
        minion.policy(policy)?;
        minion.pillar(&format!("release: '{version}'"))?;
        // The old library is in use before the upgrade.
        let asks = "{% if 'shop.version' in salt %}# {{ salt['shop.version']() }}{% endif %}\n";
        minion.apply(&format!("{asks}{sls}"))?.ok()?;
        assert_eq!(fs::read_to_string(&note)?, version);
    }
    let gone = "shop: library.removed\nask: {module.run: [shop.version: []]}";
    assert_eq!(minion.apply(gone)?.state("ask")?["result"], false);
    Ok(())
}

fn a_job_uses_the_module_that_it_installs() -> Result<()> {
    let minion = Minion::new()?;
    minion.install_guest("rogue")?;
    minion.sh("mv ../modules/rogue.wasm ../states")?;
    let signer = sign(&minion, "../states/rogue.wasm", "acme")?;
    minion.policy(&format!("signers:\n{signer}"))?;
    let install = "rogue: {component.installed: [source: salt://rogue.wasm]}\n";
    fails(
        &minion,
        &install.replacen("rogue", "other", 1),
        "is module rogue, and not other",
    )?;

    // The first state has the job look at the links in the policy's paths, before that gains an entry.
    let sls = "{{ pillar.root }}/first: {file.managed: [contents: a]}\n".to_owned()
        + install
        + "{{ pillar.root }}/link: {file.symlink: [target: {{ pillar.root }}]}\n\
           {{ pillar.root }}/made: {rogue.narrow: [steps: write {{ pillar.root }}/made]}\n\
           {{ pillar.root }}/link/last: {file.managed: [contents: a]}\n";
    minion.apply(&sls)?.ok()?;
    assert!(minion.root().join("made").exists());
    minion.apply(install)?.unchanged()?;
    assert_eq!(minion.call(&["component.list"])?.ok()?[0]["signer"], "acme");

    converges(&minion, "rogue: component.removed", "rogue")?;
    let changes = converges(&minion, install, "rogue")?;
    assert_eq!(changes["signer"], json!({"old": null, "new": "acme"}));
    Ok(())
}

fn a_plan_uses_the_library_that_it_installs() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    shop("1.0").save(&minion.path("states/wheels"))?;
    let sls = installing("salt://wheels/", "") + "ask: {module.run: [shop.version: []]}";
    minion.file("main.sls", &sls)?;
    let before = config_files(&minion)?;
    let plan = minion.call(&["state.plan", "main"])?;
    plan.ok()?;
    assert_eq!(config_files(&minion)?, before);
    let real = minion.apply(&sls)?;
    for id in ["shop", "ask"] {
        assert_eq!(plan.state(id)?["changes"], real.state(id)?["changes"]);
        assert_eq!(plan.state(id)?["__plan__"]["predicted"], json!(null));
    }
    Ok(())
}

fn a_rollback_says_that_a_library_stays() -> Result<()> {
    let minion = Minion::new()?;
    shop("1.0").save(&minion.path("states/wheels"))?;
    let sls = installing("salt://wheels/", "") + "bad: test.fail_without_changes";
    minion.file("main.sls", sls)?;
    let answer = minion.call(&["state.apply", "main", "atomic=True"])?;
    let left = &answer.state("rollback")?["changes"]["not_undone"];
    let why = &left["library.install (library shop installed)"];
    assert!(why.is_string(), "{answer}");
    Ok(())
}

fn a_download_needs_something_to_vouch_for_it() -> Result<()> {
    let minion = Minion::new()?;
    let server = HttpServer::serve(minion.root())?;
    let wheel = shop("1.0").save(&minion.root())?;
    let name = "saltext_shop-1.0-py3-none-any.whl";
    let url = format!("'{}/{name}'", server.url());
    let with_hash = |hash: &str| installing(&format!("{url}: sha256={hash}"), "");
    fails(
        &minion,
        &installing(&url, ""),
        "a download that nothing vouches for",
    )?;
    fails(
        &minion,
        &with_hash(&digest("other")),
        "does not match actual checksum",
    )?;
    fails(&minion, &with_hash("abc"), "64 hex digits")?;
    converges(&minion, &with_hash(&digest(fs::read(wheel)?)), "shop")?;

    minion.policy(&format!("signers:\n{}", sign(&minion, name, "acme")?))?;
    let changes = converges(
        &minion,
        &installing(&url, "").replace("true", "false"),
        "shop",
    )?;
    assert_eq!(changes, json!({"signer": {"old": null, "new": "acme"}}));
    Ok(())
}

fn only_the_operator_installs() -> Result<()> {
    let minion = Minion::new()?;
    let (site, states) = (minion.root().join("site"), minion.path("states"));
    shop("1.0").unpack(&site)?;
    let sls = installing(&site.display().to_string(), "");
    minion.file("main.sls", &sls)?;
    minion.policy(&format!(
        "tenants: {{web: {{file_roots: [{states:?}], functions: ['*'], read: [/**], write: [/**]}}}}"
    ))?;
    let before = config_files(&minion)?;
    for words in [
        &["state.apply", "main"][..],
        &["library.list"],
        &["component.remove", "shop"],
    ] {
        let answer = minion.call(&[&["--tenant", "web"], words].concat())?;
        says(&answer.to_string(), &["it acts for the whole minion"]);
    }
    assert_eq!(config_files(&minion)?, before);

    minion.policy("write: [/**]")?;
    fails(&minion, &sls, "libraries.d/**")?;
    let write = format!(
        "write: [{}/**]\n",
        minion.path("conf/libraries.d").display()
    );
    minion.policy(&format!(
        "{write}read: [{site:?}, {}/saltext/**]",
        site.display()
    ))?;
    fails(&minion, &sls, "METADATA")?;
    minion.policy(&format!("{write}read: [{}/**]", site.display()))?;
    converges(&minion, &sls, "shop").map(drop)
}
