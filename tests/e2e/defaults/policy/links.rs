//! `rules` and `public` meet a file by its real path.

use libtest_mimic::Trial;

use super::{DENIED, Site, assert_fails};
use crate::support::{Answer, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_rule_holds_wherever_its_path_leads,
        a_rule_follows_a_link_that_the_job_moves,
        public_follows_only_the_links_that_it_names,
    ]
}

fn write_open(site: &Site, path: &str) -> Result<Answer> {
    site.states(&format!(
        "$ROOT/{path}: {{file.managed: [contents: {{{{ pillar.get('word', 'x') }}}}, mode: '0644']}}"
    ))
}

fn a_rule_holds_wherever_its_path_leads() -> Result<()> {
    let site = Site::new("{}")?;
    site.sh(
        "mkdir -p releases/1 releases/2 sites/shop enabled; ln -s releases/1 current
        ln -s ../../releases/1 sites/shop/live; ln -s ../releases/1/a enabled/a",
    )?;
    for path in [
        "current/**",
        "current/a",
        "current/*",
        "cur*/**",
        "sites/*/live/**",
        "enabled/*",
    ] {
        site.set_policy(&format!(
            "rules: [{{paths: ['$ROOT/{path}'], max_mode: '0640'}}]"
        ))?;
        assert_fails(&write_open(&site, "releases/1/a")?, &[DENIED, path]);
        let explained = site.admin("policy explain write $ROOT/releases/1/a --mode 0644")?;
        assert_fails(&explained, &[DENIED]);
        write_open(&site, "releases/2/a")?.ok()?;
    }
    Ok(())
}

fn a_rule_follows_a_link_that_the_job_moves() -> Result<()> {
    for switch in [
        "$ROOT/current: {file.symlink: [target: $ROOT/2]}",
        "ln -sfn $ROOT/2 $ROOT/current: cmd.run",
    ] {
        let site = Site::new("rules: [{paths: [$ROOT/current/**], max_mode: '0640'}]")?;
        site.sh("mkdir 1 2; ln -s 1 current")?;
        let sls = format!("$ROOT/1/a: file.managed\n{switch}\n$ROOT/2/a: file.managed");
        site.states(&sls)?.ok()?;
        assert_eq!(site.sh("stat -c %a 1/a 2/a")?, "640\n640\n");
    }
    Ok(())
}

fn public_follows_only_the_links_that_it_names() -> Result<()> {
    let policy = "secrets: [word]\npublic: [$ROOT/www/**]";
    let site = Site::new(policy)?;
    site.pillar("word: plum-Orchard-4471")?;
    site.sh("mkdir real other; ln -s real www; ln -s ../other real/out")?;
    write_open(&site, "www/a")?.ok()?;
    write_open(&site, "real/b")?.ok()?;
    assert_fails(&write_open(&site, "www/out/a")?, &[DENIED]);
    // A tenant could have made the link.
    site.set_policy(&format!(
        "{policy}\ntenants: {{shop: {{write: [$ROOT/**]}}}}"
    ))?;
    assert_fails(&write_open(&site, "real/c")?, &[DENIED]);
    Ok(())
}
