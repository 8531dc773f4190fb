//! Packages, in throwaway Debian roots: what Salt does not do, or does not promise.

mod apt;
mod dnf;

use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use anyhow::ensure;
use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Answer, Debian, HttpServer, Minion, Program, Result, trials};

pub fn trials() -> Vec<Trial> {
    let own = trials![
        debian_packages_are_installed_pinned_upgraded_and_purged: [Debian],
        installed_packages_are_confirmed_without_a_child: [Debian],
        versions_are_ordered_as_dpkg_orders_them: [Debian],
        aggregated_states_share_a_transaction_and_keep_their_results: [Debian],
        an_interrupt_names_no_aggregated_state_that_has_ended: [Debian],
        a_name_stays_a_name: [Debian],
        a_virtual_package_is_installed_once: [Debian],
        the_index_is_refreshed_once_and_the_lock_is_awaited: [Debian],
        dpkg_outlives_the_job: [Debian],
        a_failed_script_gives_its_reason_and_is_tried_again: [Debian],
        altered_files_and_outdated_packages_are_put_right: [Debian],
        a_bounded_policy_judges_what_apt_would_do: [Debian],
        a_bounded_policy_judges_what_dnf_would_do: [Debian],
        a_signed_repository_is_added_with_its_key: [Debian],
        a_line_break_forges_no_source_and_no_answer: [Debian],
    ];
    [own, apt::trials(), dnf::trials()]
        .into_iter()
        .flatten()
        .collect()
}

/// A root whose only repository has the packages that `script` makes with `deb`.
fn with_debs(tools: &[&str], script: &str) -> Result<Minion> {
    let minion = Minion::in_debian(tools)?;
    minion.file("debs.sh", include_str!("../parity/pkg-apt/debs.sh"))?;
    minion.sh(&format!(". \"$STATES/debs.sh\"\n{script}\npublish"))?;
    Ok(minion)
}

/// The same for dnf, with `rpm_package`.
fn with_rpms(script: &str) -> Result<Minion> {
    let minion = Minion::in_debian(&["createrepo-c", "dnf", "dnf-plugins-core", "rpm"])?;
    minion.sh(&format!(
        "{}{script}\npublish",
        include_str!("../parity/pkg-dnf/rpms.sh")
    ))?;
    Ok(minion)
}

/// Applies `sls`, and checks that a second run changes nothing. Gives the first run.
fn converge(minion: &Minion, sls: &str) -> Result<Answer> {
    let first = minion.apply(sls)?;
    first.ok()?;
    minion.apply(sls)?.unchanged()?;
    Ok(first)
}

/// Checks that the state `id` failed, and that its comment has `words`.
fn refused(answer: &Answer, id: &str, words: &str) -> Result<()> {
    let state = answer.state(id)?;
    let comment = state["comment"].as_str().unwrap_or_default();
    ensure!(
        state["result"] == false && comment.contains(words),
        "{id} should fail with {words:?}: {answer}"
    );
    Ok(())
}

fn debian_packages_are_installed_pinned_upgraded_and_purged() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    let version =
        converge(&minion, "hello: pkg.installed")?.state("hello")?["changes"]["hello"]["new"]
            .clone();
    assert_eq!(minion.sh("hello")?, "Hello, world!\n");

    // Debian has one version of it, so a copy of its package serves as an older one.
    minion.sh("apt-get -qq download hello; dpkg-deb -R hello_*.deb old
        sed -i 's/^Version:.*/Version: 1.0-1/' old/DEBIAN/control; dpkg-deb -Znone -b old \"$STATES/old.deb\"")?;
    converge(
        &minion,
        "hello: {pkg.installed: [sources: [hello: 'salt://old.deb'], hold: true, refresh: false]}",
    )?;
    assert_eq!(
        minion.sh("dpkg-query -Wf '${Version} ${Status}' hello")?,
        "1.0-1 hold ok installed"
    );

    let upgraded = converge(&minion, "hello: {pkg.latest: [refresh: false]}")?;
    assert_eq!(
        upgraded.state("hello")?["changes"],
        json!({"hello": {"old": "1.0-1", "new": version}})
    );
    converge(
        &minion,
        &format!("hello: {{pkg.installed: [version: {version}, hold: false]}}"),
    )?;
    converge(&minion, "hello: pkg.purged")?;
    minion
        .sh("test ! -e /usr/bin/hello && ! dpkg -s hello")
        .map(drop)
}

fn installed_packages_are_confirmed_without_a_child() -> Result<()> {
    let minion = Minion::in_debian(&["strace"])?;
    let names = [
        "apt",
        "bash",
        "coreutils",
        "dash",
        "dpkg",
        "grep",
        "gzip",
        "libc6",
        "sed",
        "tar",
    ];
    minion.file(
        "main.sls",
        names
            .map(|name| format!("{name}: {{pkg.installed: [version: '>=0.1']}}\n"))
            .concat(),
    )?;
    let saltern = minion.command(Program::Saltern);
    let mut traced = minion.program("strace");
    traced.args(["-f", "-e", "trace=execve,openat", "-o", "trace"]);
    traced.args(
        saltern
            .get_args()
            .skip_while(|word| *word != Debian::SALTERN),
    );
    Answer::of(traced.args(["--out=json", "state.apply", "main"]))?.unchanged()?;
    assert_eq!(
        minion.sh("grep -c 'execve(' trace; grep -c /var/lib/dpkg/status trace")?,
        "1\n1\n"
    );
    Ok(())
}

fn versions_are_ordered_as_dpkg_orders_them() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    let script = r#"dpkg-query -Wf '${Version}\n' | sort -u >versions
        while read -r b; do
            for a in "${last:-0}" "$b~" "$b+"; do
                if dpkg --compare-versions "$a" lt "$b"; then n=-1; elif dpkg --compare-versions "$a" gt "$b"; then n=1; else n=0; fi
                echo "{% if salt['pkg.version_cmp']('$a', '$b') != $n %}'$a $b': test.fail_without_changes{% endif %}"
            done
            last=$b
        done <versions"#;
    let sls = minion.sh(script)?;
    assert!(sls.lines().count() > 100);
    minion
        .apply(&format!("{sls}\nagreed: test.nop"))?
        .unchanged()
}

fn aggregated_states_share_a_transaction_and_keep_their_results() -> Result<()> {
    let minion = with_debs(&[], "for name in a b c d e f g; do deb pkg-$name 1.0; done")?;
    minion.config("state_aggregate: [pkg]")?;
    let transactions = || minion.sh("grep -c '^Commandline.* pkg-' /var/log/apt/history.log");
    let sls = "
pkg-a: pkg.installed
pkg-b: {pkg.installed: [version: '1.0']}
more: {pkg.installed: [pkgs: [pkg-c, pkg-d]]}
pkg-e: {pkg.installed: [unless: 'true']}
woken: {test.succeed_with_changes: [onchanges: [pkg-b]]}
";
    let first = converge(&minion, sls)?;
    assert_eq!(transactions()?, "1\n");
    let installed = json!({"old": "", "new": "1.0"});
    assert_eq!(
        first.state("pkg-b")?["changes"],
        json!({"pkg-b": installed})
    );
    assert_eq!(
        first.state("more")?["changes"],
        json!({"pkg-c": installed, "pkg-d": installed})
    );
    assert_ne!(first.state("woken")?["changes"], json!({}));
    minion.sh("! dpkg -s pkg-e")?;

    let answer =
        minion.apply("{pkg-f: pkg.installed, missing: pkg.installed, pkg-g: pkg.installed}")?;
    refused(&answer, "missing", "missing")?;
    assert_eq!(
        answer.state("pkg-g")?["changes"],
        json!({"pkg-g": installed})
    );

    Ok(())
}

fn an_interrupt_names_no_aggregated_state_that_has_ended() -> Result<()> {
    let minion = with_debs(&[], "deb pkg-a 1.0; deb pkg-b 1.0")?;
    let server = TcpListener::bind("127.0.0.1:0")?;
    minion.config("state_aggregate: [pkg]")?;
    let states = format!(
        "pkg-a: pkg.installed
pkg-b: pkg.installed
/stalled: {{file.managed: [source: 'http://{}/a', skip_verify: true]}}",
        server.local_addr()?
    );
    minion.file("main.sls", states)?;
    let script = format!(
        "echo $$ >pid; exec {} call --local -c ../conf state.apply main",
        Debian::SALTERN
    );
    let mut command = minion.program("sh");
    command.args(["-c", &script]).stdout(Stdio::null());
    let run = command.stderr(Stdio::piped()).spawn()?;
    let _connection = server.accept()?;
    minion.sh("kill -INT $(cat pid); kill -TERM $(cat pid)")?;
    let said = String::from_utf8(run.wait_with_output()?.stderr)?;
    let unended: Vec<_> = said.lines().filter(|it| it.contains("had ended")).collect();
    assert!(
        matches!(unended[..], [it] if it.contains("/stalled")),
        "{said}"
    );
    Ok(())
}

fn a_name_stays_a_name() -> Result<()> {
    let minion = with_debs(
        &[],
        "deb make 1.0; deb maker 1.0; deb g++ 1.0; dpkg -i /srv/repo/make_*",
    )?;
    let answer = minion.apply(
        "make-: pkg.installed
option: {pkg.installed: [name: '-oDPkg::Pre-Invoke::=touch /tmp/ran']}
version: {pkg.installed: [name: make, version: 2.0-]}
release: {pkg.installed: [name: maker, fromrepo: --reinstall]}
mak..: pkg.installed
g++: pkg.installed",
    )?;
    refused(&answer, "make-", "apt reads as a removal")?;
    refused(&answer, "option", "is not a package name")?;
    refused(&answer, "version", "is not a version")?;
    refused(&answer, "release", "is not a repository")?;
    refused(&answer, "mak..", "Unable to locate package")?;
    assert_eq!(
        minion.sh("ls /usr/share/demo; test ! -e /tmp/ran")?,
        "g++\nmake\n"
    );
    Ok(())
}

fn a_virtual_package_is_installed_once() -> Result<()> {
    let minion = with_debs(
        &[],
        "deb postman 1.0 'Provides: mailer, editor'; deb editor 1.0",
    )?;
    let answer = converge(&minion, "mailer: pkg.installed\neditor: pkg.installed")?;
    assert_eq!(
        answer.state("mailer")?["changes"],
        json!({"postman": {"old": "", "new": "1.0"}})
    );
    assert_eq!(
        answer.state("editor")?["changes"],
        json!({"editor": {"old": "", "new": "1.0"}})
    );
    Ok(())
}

fn the_index_is_refreshed_once_and_the_lock_is_awaited() -> Result<()> {
    let slow = "POSTINST='touch /tmp/locked; sleep 2' deb slow 1.0; deb one 1.0; deb two 1.0";
    let minion = with_debs(&[], slow)?;
    minion.sh(
        r#"echo 'APT::Update::Pre-Invoke {"echo >>/tmp/refreshes";};' >/etc/apt/apt.conf.d/count
        dpkg -i /srv/repo/slow_* >/dev/null 2>&1 &
        until test -e /tmp/locked; do sleep 0.05; done"#,
    )?;
    converge(&minion, "one: pkg.installed\ntwo: pkg.installed")?;
    assert_eq!(minion.sh("cat /tmp/refreshes")?, "\n");
    Ok(())
}

fn dpkg_outlives_the_job() -> Result<()> {
    // The script kills the job that installs it, and then goes on talking.
    let script = r#"POSTINST='for p in /proc/[0-9]*; do
            if [ "$(readlink $p/exe)" = /opt/saltern/bin/saltern ]; then kill -9 ${p##*/}; fi
        done; sleep 0.3; echo still here' deb fatal 1.0"#;
    let minion = with_debs(&[], script)?;
    let job = minion
        .command(Program::Saltern)
        .args(["pkg.install", "fatal"])
        .output()?;
    assert!(!job.status.success());
    for _ in 0..300 {
        if minion.sh("dpkg-query -Wf '${Status}' fatal")? == "install ok installed" {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    anyhow::bail!("dpkg did not finish")
}

fn a_failed_script_gives_its_reason_and_is_tried_again() -> Result<()> {
    let minion = with_debs(
        &[],
        "POSTINST='test -e /tmp/ready || { echo not ready >&2; exit 1; }' deb picky 1.0",
    )?;
    refused(&minion.apply("picky: pkg.installed")?, "picky", "not ready")?;
    minion.sh("touch /tmp/ready")?;
    let answer = converge(&minion, "picky: pkg.installed")?;
    assert_eq!(answer.state("picky")?["changes"]["picky"]["new"], "1.0");
    Ok(())
}

fn altered_files_and_outdated_packages_are_put_right() -> Result<()> {
    let script = "deb tool 1.0; deb old 1.0; deb old 2.0; deb lib-a 1.0; deb lib-b 1.0
        dpkg -i /srv/repo/tool_* /srv/repo/old_1* /srv/repo/lib-*";
    let minion = with_debs(&[], script)?;
    minion.sh("echo altered | tee /usr/share/demo/tool >/etc/tool.conf; echo old purge | dpkg --set-selections")?;
    converge(
        &minion,
        "tool: {pkg.installed: [pkg_verify: true]}\nold: pkg.installed\nlib-*: pkg.removed\nall: pkg.uptodate",
    )?;
    assert_eq!(
        minion.sh("cat /usr/share/demo/* /etc/tool.conf")?,
        "2.0\n1.0\naltered\n"
    );
    Ok(())
}

const BOUNDED: &str = "php-app: pkg.installed\nnginx: pkg.installed\nphp-rival: pkg.installed
unsigned: {pkg.installed: [name: php-other, skip_verify: true]}
from-a-file: {pkg.installed: [sources: [php-other: 'salt://main.sls']]}";

/// `php-app` needs `library`, and `php-rival` would remove `database`.
fn check_bounds(minion: &Minion) -> Result<()> {
    minion.policy("packages: [php-*]")?;
    let answer = minion.apply(BOUNDED)?;
    assert!(
        answer.state("php-app")?["changes"]["library"].is_object(),
        "{answer}"
    );
    for id in ["nginx", "php-rival", "unsigned", "from-a-file"] {
        refused(&answer, id, "Denied by policy")?;
    }
    refused(&answer, "php-rival", "uninstall database")?;
    let alias = minion.apply("php-8: pkg.installed")?;
    refused(&alias, "php-8", "php-8 stands for another package")?;
    assert_eq!(
        minion.sh("ls /usr/share/demo")?,
        "database\nlibrary\nphp-app\n"
    );
    minion.sh("grep -rq library $(find ../run -name journal)")?;

    minion.policy("packages: [php-*, database]")?;
    converge(minion, "php-rival: pkg.installed")?;
    minion.sh("test ! -e /usr/share/demo/database").map(drop)
}

fn a_bounded_policy_judges_what_apt_would_do() -> Result<()> {
    check_bounds(&with_debs(
        &[],
        "deb php-app 1.0 'Depends: library'; deb php-rival 1.0 'Conflicts: database'
        for name in library database nginx php-other; do deb $name 1.0; done
        deb php 8 'Provides: php-8'
        dpkg -i /srv/repo/database_*",
    )?)
}

fn a_bounded_policy_judges_what_dnf_would_do() -> Result<()> {
    check_bounds(&with_rpms(
        "rpm_package php-app 1.0 'Requires: library'; rpm_package php-rival 1.0 'Conflicts: database'
        for name in library database nginx php-other; do rpm_package $name 1.0; done
        rpm_package php 8
        rpm -i /srv/repo/noarch/database-*")?)
}

fn a_signed_repository_is_added_with_its_key() -> Result<()> {
    let minion = with_debs(&["gpg", "gpg-agent"], "deb signed 1.0")?;
    let fingerprint = minion.sh(r#"cd /srv/repo; : >/etc/apt/sources.list
        gpg -q --batch --passphrase '' --quick-generate-key repo@example.org ed25519 sign
        printf '%s\n' "Date: $(date -Ru)" SHA256: " $(sha256sum <Packages | cut -c-64) $(wc -c <Packages) Packages" | gpg --clearsign >InRelease
        gpg --export >"$STATES/key.gpg"
        gpg --with-colons --fingerprint | awk -F: '/^fpr/ { printf "%s", $10 }'"#)?;
    let sls = |options: &str, key: &str| {
        format!(
            "repo: {{pkgrepo.managed: [name: 'deb {options} copy:/srv/repo ./', file: /etc/apt/sources.list.d/a.sources, {key}]}}"
        )
    };
    refused(
        &minion.apply(&sls("", "key_text: nonsense"))?,
        "repo",
        "not an OpenPGP public key",
    )?;
    minion.sh("test ! -e /etc/apt/sources.list.d/a.sources")?;

    let named = sls(
        "[signed-by=/etc/apt/keyrings/a.asc]",
        "key_url: 'salt://key.gpg'",
    );
    converge(&minion, &format!("{named}\nsigned: pkg.installed"))?;
    minion.sh("rm /etc/apt/keyrings/a.asc")?;
    assert!(converge(&minion, &named)?.state("repo")?["changes"]["key"].is_object());

    // The key server also sends a key that was not asked for.
    minion.sh("mkdir pks; cat /usr/share/keyrings/debian-archive-removed-keys.gpg \"$STATES/key.gpg\" >pks/lookup")?;
    let (server, id) = (HttpServer::serve(minion.root())?, &fingerprint[24..]);
    converge(
        &minion,
        &sls("", &format!("keyid: '{id}', keyserver: '{}'", server.url())),
    )?;
    minion.sh("cmp /etc/apt/trusted.gpg.d/a-*.gpg \"$STATES/key.gpg\"")?;
    assert_eq!(
        minion.call(&["pkg.get_repo_keys"])?.ok()?[id]["fingerprint"],
        fingerprint
    );
    converge(
        &minion,
        &format!("'deb copy:/srv/repo ./': {{pkgrepo.absent: [keyid: '{id}']}}"),
    )?;
    assert!(minion.call(&["pkg.get_repo_keys"])?.ok()?[id].is_null());
    Ok(())
}

fn a_line_break_forges_no_source_and_no_answer() -> Result<()> {
    let minion = Minion::in_debian(&["debconf-utils"])?;
    let answer = minion.apply(
        r#"comment: {pkgrepo.managed: [name: 'deb file:/a b c', comments: ["x\ndeb file:/forged b c"], refresh: false]}
name: {pkgrepo.managed: [name: "deb file:/a b c\ndeb file:/forged b c", refresh: false]}
demo: {debconf.set: [data: {demo/a: {type: string, value: "x\ndemo demo/forged string y"}}]}"#,
    )?;
    refused(&answer, "comment", "is not one source")?;
    refused(&answer, "name", "is not valid")?;
    refused(&answer, "demo", "line break")?;
    minion
        .sh("! grep -r forged /etc/apt /var/cache/debconf/config.dat")
        .map(drop)
}
