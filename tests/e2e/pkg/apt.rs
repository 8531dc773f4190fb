//! apt on a system that is not tidy.

use libtest_mimic::Trial;
use serde_json::json;

use super::{converge, refused, with_debs};
use crate::support::{Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_half_installed_package_is_unpacked_again: [Debian],
        a_pinned_downgrade_is_foreseen_and_needs_leave: [Debian],
        the_latest_of_a_virtual_package_is_its_providers: [Debian],
        an_upgrade_leaves_what_is_excluded: [Debian],
    ]
}

fn a_half_installed_package_is_unpacked_again() -> Result<()> {
    let minion = with_debs(
        &[],
        r"deb half 1.0; dpkg-deb -R /srv/repo/half_* tree
        printf '#!/bin/sh\n[ -e /go-on ] || kill -9 $PPID\n' | install /dev/stdin tree/DEBIAN/preinst
        dpkg-deb -b tree /srv/repo/half_1.0.deb",
    )?;
    let status = || minion.sh("dpkg-query -Wf '${db:Status-Status}' half");
    minion.sh("! apt-get -qy install half; touch /go-on; dpkg --configure -a")?;
    assert_eq!(status()?, "half-installed");
    converge(&minion, "half: pkg.installed")?;
    assert_eq!(status()?, "installed");
    Ok(())
}

fn a_pinned_downgrade_is_foreseen_and_needs_leave() -> Result<()> {
    let minion = with_debs(
        &[],
        r"deb pinned 1; deb pinned 2; dpkg -i /srv/repo/pinned_2*
        printf 'Package: pinned\nPin: version 1\nPin-Priority: 1001\n' >/etc/apt/preferences.d/pinned",
    )?;
    assert_eq!(
        *minion.call(&["pkg.list_upgrades"])?.ok()?,
        json!({"pinned": "1"})
    );
    let dry = minion.call(&["state.single", "pkg.uptodate", "all", "test=True"])?;
    assert_eq!(
        dry.state("all")?["changes"],
        json!({"pinned": {"old": "2", "new": "1"}})
    );
    refused(&minion.apply("all: pkg.uptodate")?, "all", "downgrade")?;
    converge(&minion, "all: {pkg.uptodate: [allow_downgrades: true]}")?;
    assert_eq!(minion.sh("cat /usr/share/demo/pinned")?, "1\n");
    Ok(())
}

fn the_latest_of_a_virtual_package_is_its_providers() -> Result<()> {
    let script = "for version in 1 2; do deb real $version 'Provides: alias'; done; dpkg -i /srv/repo/real_1*";
    let answer = converge(&with_debs(&[], script)?, "alias: pkg.latest")?;
    assert_eq!(
        answer.state("alias")?["changes"],
        json!({"real": {"old": "1", "new": "2"}})
    );
    Ok(())
}

fn an_upgrade_leaves_what_is_excluded() -> Result<()> {
    let minion = with_debs(
        &[],
        r#"for v in 1 2; do deb db $v; deb db-tools $v "Depends: db (= $v)"; deb web $v; done
        dpkg -i /srv/repo/*_1.deb"#,
    )?;
    let answer = minion.apply(
        "fixes: {pkg.uptodate: [security: true]}
dragged: {pkg.uptodate: [exclude: db]}
most: {pkg.uptodate: [exclude: db*]}",
    )?;
    refused(&answer, "fixes", "not supported with apt")?;
    refused(&answer, "dragged", "would change db,")?;
    assert_eq!(
        answer.state("most")?["changes"],
        json!({"web": {"old": "1", "new": "2"}})
    );
    Ok(())
}
