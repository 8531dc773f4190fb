//! What `install` accepts and refuses, and what is left after each.

use std::fs;

use libtest_mimic::Trial;

use super::{Desk, NEWER, alter, assert_has};
use crate::support::{Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_key_without_a_checksum_signs,
        installs_upgrades_and_removes,
        only_a_listed_signer_is_trusted,
        a_failed_upgrade_leaves_the_old_module,
        a_module_gets_no_more_than_the_policy_gives,
        a_swapped_module_is_refused,
        a_template_reveals_only_a_granted_setting,
        a_built_in_is_replaced_only_by_the_policy,
        a_key_may_have_a_password,
    ]
}

const INSTALL: &str = "saltern module install --yes";

/// A desk whose minion has `rogue`, signed by `author`.
fn installed() -> Result<Desk> {
    let desk = Desk::with_rogue()?;
    desk.minion.policy(&desk.sign("rogue.wasm", "author")?)?;
    desk.sh(&format!("{INSTALL} rogue.wasm"))?;
    Ok(desk)
}

fn config_files(desk: &Desk) -> Result<String> {
    desk.sh("find ../conf -type f | sort | xargs sha256sum")
}

fn installs_upgrades_and_removes() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let screen = desk.sh("saltern module inspect rogue.wasm")?;
    assert_has(
        &screen,
        "    ! run touch * (ROOT: programs run outside the sandbox)\n",
    );
    assert_has(&screen, "    - read the grain *\n");
    assert_has(&screen, "This amounts to root");

    let empty = config_files(&desk)?;
    desk.refused(
        "saltern module install --allow-unsigned rogue.wasm",
        "add --yes",
    )?;
    assert_eq!(config_files(&desk)?, empty);
    desk.sh(&format!("{INSTALL} --allow-unsigned rogue.wasm"))?;
    desk.rogue_writes("first")?.ok()?;
    assert!(desk.path("first").exists());

    alter(
        &desk.path("rogue.wasm"),
        &desk.path("next.wasm"),
        &[NEWER, ("\"touch\"", "\"chmod\"")],
    )?;
    let screen = desk.sh(&format!("{INSTALL} --allow-unsigned next.wasm"))?;
    assert_has(
        &screen,
        "and adds:\n  state rogue.narrow may\n    ! run chmod *",
    );
    assert!(!screen.contains("grain"), "{screen}");
    assert_has(
        &desk.sh(&format!("{INSTALL} --allow-unsigned next.wasm"))?,
        "asks for nothing more",
    );
    let list = desk.sh("saltern module list")?;
    assert!(
        list.starts_with("rogue 9.") && list.lines().count() == 1,
        "{list}"
    );
    desk.rogue_writes("second")?.ok()?;

    desk.sh("saltern module remove rogue")?;
    assert_eq!(config_files(&desk)?, empty);
    assert_ne!(desk.rogue_writes("third")?.code, 0);
    desk.refused(
        "saltern module remove rogue",
        "no module \"rogue\" is installed",
    )
}

fn only_a_listed_signer_is_trusted() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let install = format!("{INSTALL} rogue.wasm");
    desk.refused(&install, "is not signed")?;
    let signers = desk.sign("rogue.wasm", "author")?;
    desk.refused(&install, "signed by a key that the policy does not list")?;
    desk.minion.policy(&signers)?;
    desk.sh(&install)?;
    assert_has(&desk.sh("saltern module list")?, "signed by author");
    Ok(())
}

fn a_failed_upgrade_leaves_the_old_module() -> Result<()> {
    let desk = installed()?;
    let (old, next) = (desk.path("rogue.wasm"), desk.path("next.wasm"));
    let refused = |why| {
        let before = config_files(&desk)?;
        desk.refused(&format!("{INSTALL} --allow-unsigned next.wasm"), why)?;
        assert_eq!(config_files(&desk)?, before);
        anyhow::Ok(())
    };

    write(&next, "#!/bin/sh\n")?;
    refused("it is not a WebAssembly component")?;
    alter(&old, &next, &[("host/file@1.1.0", "host/file@7.0.0")])?;
    refused("it imports saltern:host/file@7.0.0, and this Saltern has version 1.")?;
    alter(&old, &next, &[("\"change\"", "\"run-as\"")])?;
    refused("it imports saltern:host/process@1.1.0, but no function in its manifest needs")?;

    alter(&old, &next, &[NEWER])?;
    refused("the installed rogue is signed by author, and this one is not")?;
    desk.sh("cp rogue.wasm.minisig next.wasm.minisig")?;
    refused("it has changed since author signed it")?;
    write(
        &desk.path("next.wasm.minisig"),
        "untrusted comment: cut short\n",
    )?;
    refused("its signature is damaged")?;
    write(
        &desk.minion.path("conf/policy.d/other.yaml"),
        desk.sign("next.wasm", "other")?,
    )?;
    refused("the installed rogue is signed by author, and this one is not")?;

    alter(&old, &next, &[("report-panic", "report-manic")])?;
    desk.sign("next.wasm", "author")?;
    refused("Cannot load module rogue")?;

    // This one fails only once its files are in place.
    let pin = format!(
        "modules: {{rogue: {{digest: 'sha256:{}'}}}}",
        crate::support::digest(fs::read(&old)?)
    );
    write(&desk.minion.path("conf/policy.d/pin.yaml"), pin)?;
    alter(&old, &next, &[NEWER])?;
    desk.sign("next.wasm", "author")?;
    refused("names another digest or signer")?;
    desk.sh("echo '    profile: strict' >> ../conf/policy.d/module-rogue.yaml")?;
    refused("has been edited")?;

    desk.rogue_writes("still")?.ok()?;
    assert!(desk.path("still").exists());
    Ok(())
}

fn a_module_gets_no_more_than_the_policy_gives() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let (signers, allowed) = (desk.sign("rogue.wasm", "author")?, desk.path("allowed"));
    desk.minion.policy(&format!(
        "{signers}modules: {{rogue: {{signer: author, write: [{allowed:?}]}}}}"
    ))?;
    assert_has(
        &desk.sh(&format!("{INSTALL} rogue.wasm"))?,
        "Your policy names it already",
    );
    desk.rogue_writes("allowed")?.ok()?;
    assert_has(
        &desk.rogue_writes("beyond")?.stdout,
        "To allow it, set modules.rogue.write",
    );
    assert!(allowed.exists() && !desk.path("beyond").exists());
    Ok(())
}

fn a_swapped_module_is_refused() -> Result<()> {
    let desk = installed()?;
    let stored = desk.path(desk.sh("ls ../conf/modules.d/*.wasm")?.trim());
    // This would need no authority, so only a refusal stops it.
    let refused = |why| {
        desk.refused(
            "saltern call --local state.single rogue.narrow x 'steps=spin 1'",
            why,
        )
    };

    alter(&desk.path("rogue.wasm"), &stored, &[NEWER])?;
    refused("it has changed since author signed it")?;
    desk.sh("rm ../conf/modules.d/*.minisig")?;
    refused("modules.rogue in the policy names another digest or signer")?;
    alter(
        &desk.path("rogue.wasm"),
        &stored,
        &[("\"name\":\"rogue\"", "\"name\":\"other\"")],
    )?;
    refused("modules.rogue in the policy names another digest or signer")?;
    assert_has(&desk.sh("saltern module list")?, "REFUSED");

    desk.sh(&format!("{INSTALL} rogue.wasm"))?;
    desk.rogue_writes("mended")?.ok().map(drop)
}

fn a_template_reveals_only_a_granted_setting() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let rogue = desk.path("rogue.wasm");
    // Its other needs would give it the whole pillar.
    alter(
        &rogue,
        &rogue,
        &[("\"{name}\"", "\"{$key}\""), ("\"pillar\"", "\"option\"")],
    )?;
    desk.minion.pillar("key: /swordfish")?;
    desk.minion
        .config(&format!("states_dirs: [{:?}]", desk.minion.root()))?;
    let denial = desk.rogue_writes("file")?.stdout;
    assert_has(&denial, "Denied by policy");
    assert!(!denial.contains("swordfish"), "{denial}");

    let screen = desk.sh(&format!("{INSTALL} --allow-unsigned rogue.wasm"))?;
    assert_has(&screen, "    - learn the setting key\n");
    assert_has(
        &desk.rogue_writes("file")?.stdout,
        "limits this call to /swordfish",
    );
    Ok(())
}

fn a_built_in_is_replaced_only_by_the_policy() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let rogue = desk.path("rogue.wasm");
    alter(&rogue, &rogue, &[("\"rogue.narrow\"", "\"file.managed\"")])?;
    let install = format!("{INSTALL} --allow-unsigned rogue.wasm");
    let about = || desk.sh("saltern call --local sys.state_doc file.managed");
    desk.refused(&install, "set modules.rogue.replaces_builtin: true")?;

    desk.minion
        .policy("modules: {rogue: {replaces_builtin: true}}")?;
    desk.sh(&install)?;
    assert_has(&about()?, "narrower than its policy entry");
    desk.minion.policy("{}")?;
    assert!(!about()?.contains("narrower than its policy entry"));
    Ok(())
}

fn a_key_may_have_a_password() -> Result<()> {
    let desk = Desk::with_rogue()?;
    let sign = "saltern module sign rogue.wasm --key a.key --password-file password";
    desk.refused(&format!("echo secret > password; {sign}"), "add --new-key")?;
    let printed = desk.sh(&format!("{sign} --new-key"))?;
    assert_eq!(desk.sh("stat -c %a a.key")?, "600\n");
    desk.refused(&format!("{sign} --new-key"), "a.key exists already")?;
    desk.minion
        .policy(&printed[printed.find("signers:").unwrap_or_default()..])?;
    desk.sh(&format!("{INSTALL} rogue.wasm"))?;
    desk.refused(&format!("echo guess > password; {sign}"), "Wrong password")
}

/// `minisign -G -W` leaves zeros where a key's checksum would be.
fn a_key_without_a_checksum_signs() -> Result<()> {
    let desk = Desk::with_rogue()?;
    desk.minion.policy(&desk.sign("rogue.wasm", "acme")?)?;
    let blank = "rm rogue.wasm.minisig
        key=$({ tail -n 1 acme.key | base64 -d | head -c -32; head -c 32 /dev/zero; } | base64 -w 0)
        printf 'untrusted comment: key\\n%s\\n' $key >acme.key";
    desk.sh(blank)?;
    desk.sign("rogue.wasm", "acme")?;
    desk.sh(&format!("{INSTALL} rogue.wasm"))?;
    desk.rogue_writes("signed")?.ok()?;
    Ok(())
}
