//! No job leaves the policy invalid.

use libtest_mimic::Trial;

use super::{DENIED, Site, assert_fails};
use crate::support::{Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_state_delivers_only_a_valid_file,
        every_road_to_an_invalid_policy_is_refused,
        every_road_to_a_valid_policy_is_open,
        a_dry_run_knows_what_earlier_states_bring,
    ]
}

const SIGNED: &str = "modules: {motd: {signer: acme}}";

/// A policy whose `motd.yaml` needs `signers.yaml`, and whose `linked.yaml` lies elsewhere.
fn site() -> Result<Site> {
    let site = Site::new("write: [/**, $POLICY/**, $ROOT/linked]")?;
    site.shell(&format!(
        "echo 'comands: []' >bad; echo 'secrets: [a]' | tee good >linked; mkdir folder
        chmod 600 bad good linked; cd $POLICY; ln -s $ROOT/linked linked.yaml
        echo 'signers: {{acme: key}}' >signers.yaml; echo '{SIGNED}' >motd.yaml
        echo 'secrets: [b]' >site.yaml; chmod 600 *"
    ))?;
    Ok(site)
}

fn a_state_delivers_only_a_valid_file() -> Result<()> {
    let site = site()?;
    let sls = "$POLICY/new.yaml: {file.managed: [source: salt://new.yaml]}";
    site.file("new.yaml", "modules: {hosts: {grain: [id]}}")?;
    for answer in [site.dry_run(sls)?, site.states(sls)?] {
        assert_fails(&answer, &[DENIED, "new.yaml:1", "Did you mean grains?"]);
    }
    site.file("new.yaml", "modules: {hosts: {grains: [id]}}")?;
    site.states(sls)?.ok()?;
    site.states(sls)?.unchanged()
}

fn every_road_to_an_invalid_policy_is_refused() -> Result<()> {
    let site = site()?;
    let snapshot = || site.shell("cd $POLICY; stat -c '%N %a %u' . *; cat * $ROOT/bad");
    let before = snapshot()?;
    for line in [
        "file.write $POLICY/site.yaml oops",
        "file.write $ROOT/linked oops",
        "file.write $POLICY/signers.yaml {}",
        "file.append $POLICY/site.yaml oops",
        "file.touch $POLICY/new.yaml",
        "file.copy $ROOT/good $POLICY/new.conf",
        "file.copy $ROOT/good $POLICY/../policy.yaml",
        "file.replace $POLICY/site.yaml secrets secret backup=False",
        "file.rename $ROOT/bad $POLICY/site.yaml",
        "file.rename $POLICY/site.yaml $POLICY/site.yml",
        "file.rename $POLICY/signers.yaml $ROOT/signers",
        "file.symlink $ROOT/bad $POLICY/new.yaml",
        "file.symlink $ROOT/nowhere $POLICY/new.yaml",
        "file.link $ROOT/bad $POLICY/new.yaml",
        "file.mkdir $POLICY/more",
        "file.remove $POLICY/signers.yaml",
        "file.remove $ROOT/linked",
        "file.set_mode $POLICY 0777",
        "state.single file.recurse $POLICY source=salt://tree",
        "state.single file.copy $POLICY/site.yaml source=$ROOT/bad force=True",
        "state.single file.rename $POLICY/site.yaml source=$ROOT/bad force=True",
    ] {
        site.file("tree/site.yaml", "oops")?;
        assert_fails(&site.run(line)?, &[DENIED]);
        assert_eq!(snapshot()?, before, "{line}");
        site.admin("policy check")?.ok()?;
    }
    Ok(())
}

fn every_road_to_a_valid_policy_is_open() -> Result<()> {
    for sls in [
        "$POLICY/site.yaml: {file.append: [text: 'enforce: true']}",
        "$POLICY/new.yaml: {file.append: [text: 'enforce: true']}",
        "$POLICY/new.yaml: {file.prepend: [text: 'enforce: true']}",
        "$POLICY/new.yaml: {file.serialize: [dataset: {enforce: true}]}",
        "$POLICY/new.yaml: {file.copy: [source: $ROOT/good]}",
        "$POLICY/new.yaml: {file.rename: [source: $ROOT/good]}",
        "$POLICY/new.yaml: {file.symlink: [target: $ROOT/good]}",
        "$POLICY/site.yaml: {file.replace: [pattern: b, repl: c]}",
        "$POLICY/site.yaml: {file.managed: [contents: '{}', check_cmd: 'true']}",
        "$POLICY/site.yaml: file.absent",
    ] {
        let site = site()?;
        site.dry_run(sls)?.ok()?;
        site.states(sls)?.ok()?;
        site.admin("policy check")?.ok()?;
    }
    // Its files go as one, though one of them needs another.
    let site = site()?;
    site.shell("rm $POLICY/linked.yaml; mv $POLICY/signers.yaml $POLICY/a.yaml")?;
    site.states("$POLICY: file.absent")?.ok().map(drop)
}

fn a_dry_run_knows_what_earlier_states_bring() -> Result<()> {
    let site = Site::new("write: [/**, $POLICY/**]")?;
    let signers = "$POLICY/a.yaml: {file.managed: [contents: 'signers: {acme: key}']}";
    let module = format!("$POLICY/b.yaml: {{file.managed: [contents: '{SIGNED}']}}");
    assert_fails(&site.dry_run(&module)?, &["not under signers"]);
    site.dry_run(&format!("{signers}\n{module}"))?.ok()?;
    Ok(())
}
