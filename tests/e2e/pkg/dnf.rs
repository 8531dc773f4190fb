//! What dnf is asked, and what it chooses.

use libtest_mimic::Trial;
use serde_json::json;

use super::{converge, refused, with_rpms};
use crate::support::{HttpServer, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_version_names_no_other_package_to_dnf: [Debian],
        dnf_holds_downloads_and_provides: [Debian],
        repositories_count_as_the_state_and_their_priorities_say: [Debian],
        an_upgrade_takes_only_what_its_options_allow: [Debian],
    ]
}

fn a_version_names_no_other_package_to_dnf() -> Result<()> {
    let minion =
        with_rpms("rpm_package tool 1.0; rpm_package tool 2.0; rpm_package tool-server 1.0")?;
    minion.policy("packages: [tool]")?;
    for version in ["server", "s*"] {
        let answer = minion.apply(&format!("tool: {{pkg.installed: [version: '{version}']}}"))?;
        minion.sh("test ! -e /usr/share/demo/tool-server")?;
        refused(&answer, "tool", "no repository has its version")?;
    }
    converge(&minion, "tool: {pkg.installed: [version: '1.0-1']}")?;
    assert_eq!(minion.sh("cat /usr/share/demo/*")?, "1.0\n");
    Ok(())
}

fn dnf_holds_downloads_and_provides() -> Result<()> {
    let minion = with_rpms(
        "rpm_package tool 1.0; rpm_package tool 2.0; rpm_package later 1.0; rpm_package postman 1.0 'Provides: mailer'",
    )?;
    let server = HttpServer::serve(minion.root())?;
    minion.sh(&format!(
        "cp -r /srv/repo .; sed -i 's|file:///srv|{}|' /etc/yum.repos.d/local.repo",
        server.url()
    ))?;
    converge(
        &minion,
        "tool: {pkg.installed: [version: '<2', hold: true]}\nmailer: pkg.installed\nlater: pkg.downloaded\nall: pkg.uptodate",
    )?;
    assert_eq!(
        minion.sh("cd /usr/share/demo; ls; cat tool")?,
        "postman\ntool\n1.0\n"
    );
    converge(&minion, "tool: pkg.unheld\nall: pkg.uptodate")?;
    assert_eq!(minion.sh("cat /usr/share/demo/tool")?, "2.0\n");
    Ok(())
}

fn repositories_count_as_the_state_and_their_priorities_say() -> Result<()> {
    let minion = with_rpms(
        r"rpm_package app 2.0; mv /srv/repo /srv/lesser; createrepo_c --quiet /srv/lesser
        for name in app one two kmod.noarch; do rpm_package $name 1.0; done
        printf '%s\n' priority=10 '[lesser]' baseurl=file:///srv/lesser gpgcheck=0 priority=50 \
            '[gone]' baseurl=file:///srv/gone skip_if_unavailable=0 >>/etc/yum.repos.d/local.repo",
    )?;
    converge(
        &minion,
        "one: {pkg.installed: [disablerepo: gone, refresh: true]}
two: {pkg.installed: [fromrepo: local, disablerepo: lesser, refresh: true]}
kmod.noarch: {pkg.installed: [fromrepo: local, normalize: false]}
app: {pkg.latest: [disablerepo: gone]}",
    )?;
    assert_eq!(
        minion.sh("cd /usr/share/demo; ls; cat app")?,
        "app\nkmod.noarch\none\ntwo\n1.0\n"
    );
    minion
        .apply("app: {pkg.latest: [disablerepo: gone, setopt: lesser.priority=5]}")?
        .ok()?;
    assert_eq!(minion.sh("cat /usr/share/demo/app")?, "2.0\n");
    Ok(())
}

fn an_upgrade_takes_only_what_its_options_allow() -> Result<()> {
    let minion = with_rpms(
        "for name in db web kept; do rpm_package $name 1.0; rpm_package $name 2.0; done
        rpm -i /srv/repo/noarch/*-1.0-*; echo excludepkgs=kept >>/etc/yum.repos.d/local.repo",
    )?;
    let answer = minion.apply(
        "fixes: {pkg.uptodate: [security: true]}
plugins: {pkg.uptodate: [setopt: pluginpath=/tmp]}
most: {pkg.uptodate: [exclude: d*]}",
    )?;
    assert_eq!(
        answer.state("fixes")?["comment"],
        "System is already up-to-date"
    );
    refused(&answer, "plugins", "\"pluginpath\" is not supported")?;
    assert_eq!(
        answer.state("most")?["changes"],
        json!({"web": {"old": "1.0-1", "new": "2.0-1"}})
    );

    let kept = "kept: {pkg.latest: [disableexcludes: all]}";
    minion.policy("packages: [kept]")?;
    refused(&minion.apply(kept)?, "kept", "Denied by policy")?;
    minion.policy("{}")?;
    minion
        .call(&["pkg.upgrade", "web", "disableexcludes=all"])?
        .ok()?;
    assert_eq!(minion.sh("cd /usr/share/demo; cat db kept")?, "1.0\n1.0\n");
    minion.apply(kept)?.ok()?;
    assert_eq!(minion.sh("cat /usr/share/demo/kept")?, "2.0\n");

    let paths = minion.call(&["pkg.download", "db"])?;
    assert_eq!(
        paths.ok()?["db"],
        "/var/cache/dnf/packages/db-2.0-1.noarch.rpm"
    );
    Ok(())
}
