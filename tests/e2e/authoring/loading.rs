//! Salt's own ways to bring in a module, and an embedding program's.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::{Desk, assert_has, embed, writing_of};
use crate::support::{Minion, Program, Result, checkout, digest, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_synced_module_has_no_authority_until_it_is_named,
        a_highstate_syncs_first,
        syncing_answers_as_salt_does: [Salt],
        a_tenant_never_syncs,
        the_options_choose_modules,
        the_embedding_example_runs,
    ]
}

/// The policy that lets the desk's `rogue.wasm` write in the desk's folder.
fn trusting(desk: &Desk) -> Result<String> {
    let (digest, all) = (digest(fs::read(desk.path("rogue.wasm"))?), desk.path("**"));
    Ok(format!(
        "modules: {{rogue: {{digest: 'sha256:{digest}', write: [{all:?}]}}}}"
    ))
}

fn a_synced_module_has_no_authority_until_it_is_named() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let signers = desk.sign("rogue.wasm", "author")?;
    desk.sh("mkdir ../states/_states; cp rogue.wasm* ../states/_states")?;
    let sync = || desk.minion.call(&["saltutil.sync_states"]);
    assert_eq!(*sync()?.ok()?, json!(["states.rogue"]));
    assert_eq!(*sync()?.ok()?, json!([]));

    let hash = digest(fs::read(desk.path("rogue.wasm"))?);
    assert_has(
        &desk.rogue_writes("file")?.stdout,
        &format!("set modules.rogue.digest: sha256:{hash}"),
    );
    assert!(!desk.path("file").exists());
    let all = desk.path("**");
    desk.minion.policy(&format!(
        "{signers}modules: {{rogue: {{signer: author, write: [{all:?}]}}}}"
    ))?;
    desk.rogue_writes("file")?.ok()?;

    desk.sh("rm -r ../states/_states")?;
    sync()?.ok()?;
    assert_ne!(desk.rogue_writes("again")?.code, 0);
    Ok(())
}

fn a_highstate_syncs_first() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let minion = &desk.minion;
    minion.policy(&trusting(&desk)?)?;
    minion.file("_states/rogue.wasm", fs::read(desk.path("rogue.wasm"))?)?;
    minion.file("top.sls", "base: {'*': [main]}")?;
    minion.file("main.sls", writing_of(&desk.path("file")))?;
    minion.config("autoload_dynamic_modules: false")?;
    assert_ne!(minion.call(&["state.apply"])?.code, 0);
    minion.config("")?;
    minion.call(&["state.apply"])?.ok()?;
    assert!(desk.path("file").exists());
    Ok(())
}

fn syncing_answers_as_salt_does() -> Result<()> {
    let answers = |program| {
        let minion = Minion::new()?;
        for name in [
            "_modules/a.py",
            "_modules/b.py",
            "_modules/notes.txt",
            "_states/c.py",
            "_grains/d.py",
        ] {
            minion.file(name, "")?;
        }
        minion.config("extmod_blacklist: {modules: [b]}")?;
        anyhow::Ok(
            minion
                .call_with(program, &["saltutil.sync_all"])?
                .ok()?
                .clone(),
        )
    };
    let ours = answers(Program::Saltern)?;
    assert_eq!(ours["modules"], json!(["modules.a"]));
    assert_eq!(ours, answers(Program::Salt)?);
    Ok(())
}

fn a_tenant_never_syncs() -> Result<()> {
    let minion = Minion::new()?;
    let tree = minion.path("shop");
    write(&tree.join("_modules/planted.py"), "")?;
    write(&tree.join("top.sls"), "base: {'*': [main]}")?;
    write(&tree.join("main.sls"), "fine: test.nop")?;
    minion.policy(&format!(
        "tenants: {{shop: {{file_roots: [{tree:?}], functions: ['*']}}}}"
    ))?;
    let answer = minion.call(&["--tenant", "shop", "saltutil.sync_all"])?;
    assert_has(&answer.to_string(), "no tenant or third-party module syncs");
    minion.call(&["--tenant", "shop", "state.apply"])?.ok()?;
    assert_eq!(minion.call(&["saltutil.list_extmods"])?.ok()?, &json!({}));
    Ok(())
}

fn the_options_choose_modules() -> Result<()> {
    let desk = Desk::with_rogue()?;
    desk.minion.policy(&trusting(&desk)?)?;
    let under = |options: &str, function: &str, steps: &str| {
        desk.minion.config(&format!(
            "states_dirs: [{:?}]\n{options}",
            desk.minion.root()
        ))?;
        desk.minion
            .call(&["state.single", function, "x", &format!("steps={steps}")])
    };
    under("", "rogue.narrow", "grow 20")?.ok()?;
    assert_has(
        &under("modules_max_memory: 8388608", "rogue.narrow", "grow 20")?.stdout,
        "memory",
    );
    assert_ne!(
        under("disable_states: [rogue]", "rogue.narrow", "spin 1")?.code,
        0
    );
    assert_ne!(under("", "another.narrow", "spin 1")?.code, 0);
    under("providers: {another: rogue}", "another.narrow", "spin 1")?.ok()?;
    for options in ["disable_modules: [test]", "whitelist_modules: [grains]"] {
        desk.minion.config(options)?;
        desk.refused(
            "saltern call --local test.ping",
            "options disable its module",
        )?;
    }
    Ok(())
}

fn the_embedding_example_runs() -> Result<()> {
    let source = fs::read_to_string(checkout("runtime/minion/examples/embed.rs"))?;
    assert!(source.lines().count() < 40);
    let desk = Desk::with_rogue()?;
    let folder = desk.path("inside");
    fs::create_dir(&folder)?;
    for (name, is_allowed) in [("inside/file", true), ("outside", false)] {
        let done = embed::apply(
            &desk.path("rogue.wasm"),
            &folder,
            &writing_of(&desk.path(name)),
        );
        let done = done.map_err(|error| anyhow::anyhow!("{error}"))?;
        assert_eq!(done.retcode == 0, is_allowed, "{}", done.value);
        assert_eq!(desk.path(name).exists(), is_allowed);
    }
    Ok(())
}
