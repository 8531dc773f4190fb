//! What `packaging/build` makes, installed in throwaway Debian roots.

use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{
    Answer, HttpServer, Minion, Program, Result, checkout, interpreter, run, trials,
};

pub fn trials() -> Vec<Trial> {
    trials![
        a_user_bootstraps_a_new_machine: [Debian],
        the_tarball_applies_the_demo: [Debian],
        the_rpm_installs_and_leaves_nothing: [Debian, Python, Tool("rpmbuild")],
        the_python_interpreter_is_a_package_of_its_own: [Debian, Python],
        the_units_start: [Debian],
        bootstrap_refuses_what_it_cannot_do: [Debian],
    ]
}

/// Builds a package on this machine, in the minion's folder, beside the bootstrap script.
fn build(minion: &Minion, format: &str) -> Result<String> {
    let mut build = Command::new(checkout("packaging/build"));
    build
        .arg(Program::Saltern.path())
        .arg(minion.root())
        .arg(format);
    copy_bootstrap(minion)?;
    Ok(run(&mut build)?.trim().to_owned())
}

fn build_python(minion: &Minion, format: &str) -> Result<String> {
    let mut build = Command::new(checkout("packaging/build"));
    build.arg("--python").arg(interpreter()?);
    build.arg(Program::Saltern.path()).arg(minion.root());
    Ok(run(build.arg(format))?.trim().to_owned())
}

fn copy_bootstrap(minion: &Minion) -> Result<PathBuf> {
    let copy = minion.root().join("bootstrap");
    std::fs::copy(checkout("packaging/bootstrap-saltern.sh"), &copy)?;
    Ok(copy)
}

fn a_user_bootstraps_a_new_machine() -> Result<()> {
    let minion = Minion::in_debian(&["sudo"])?;
    let deb = build(&minion, "deb")?;
    std::fs::copy(
        checkout("tests/release/new-machine"),
        minion.root().join("new-machine"),
    )?;
    minion.sh(&format!(
        "useradd -m vagrant; echo 'vagrant ALL=NOPASSWD: ALL' >/etc/sudoers.d/vagrant
        runuser -u vagrant ./new-machine $PWD/bootstrap {deb}"
    ))?;
    minion.sh(
        "cd /usr/share; ls man/man1/saltern-provision.1.gz bash-completion/completions/saltern
        grep -q '^wasmtime v' doc/saltern/third-party-licenses",
    )?;
    // A flag takes the place of a staged file, and does not destroy it.
    minion.sh(
        "echo mine >/tmp/stage/minion_id; ./bootstrap -K -i web01 -c /tmp/stage
        grep -qx mine /tmp/stage/minion_id; grep -qx web01 /etc/salt/minion_id",
    )?;
    minion.sh("salt-call test.ping; dpkg --remove saltern; test ! -L /usr/bin/salt-call")?;
    Ok(())
}

fn the_tarball_applies_the_demo() -> Result<()> {
    let minion = Minion::in_debian(&["curl"])?;
    let tarball = build(&minion, "tar")?;
    let server = HttpServer::serve(minion.root())?;
    let url = tarball.replace(minion.root().to_str().unwrap(), &server.url());
    minion.load(&checkout("examples/demo"), "")?;
    let sum = format!("$(sha256sum <{tarball} | cut -c -64)");
    minion.sh(&format!("./bootstrap -u {url} -z {sum} -A 127.0.0.1"))?;
    minion.sh(r#""$STATES/run" /usr/local/bin/saltern ."#)?;
    let master = minion.sh("salt-call --local --out=newline_values_only config.get master")?;
    assert_eq!(master, "127.0.0.1\n");

    minion.sh("salt-ssh --help | grep -q roster")?;

    // Another program's name is neither taken nor shadowed.
    minion.sh("saltern-links remove; cp /usr/bin/true /usr/bin/salt-minion")?;
    let refused = Answer::of(minion.program("saltern-links").arg("add"))?;
    assert!(
        refused.code == 1 && refused.stderr.contains("/usr/bin/salt-minion"),
        "{refused}"
    );
    assert_eq!(minion.sh("ls /usr/local/bin")?, "saltern\nsaltern-links\n");
    Ok(())
}

fn the_rpm_installs_and_leaves_nothing() -> Result<()> {
    let root = Minion::in_debian(&["rpm"])?;
    let (rpm, python) = (build(&root, "rpm")?, build_python(&root, "rpm")?);
    let needs = root.sh(&format!("rpm --query --requires --package {rpm}"))?;
    assert!(needs.contains("libssl.so.3"), "{needs}");
    // Debian's libraries are not in rpm's database.
    root.sh(&format!(
        "rpm --install --nodeps {rpm}; rpm --install {python}
        mkdir -p /etc/salt /srv/own; echo 'module_dirs: [/srv/own]' >/etc/salt/minion
        echo 'def ping(): return True' >/srv/own/own.py"
    ))?;
    root.sh("saltern-links add; salt-call --local own.ping; rpm --erase saltern saltern-python")?;
    assert_eq!(
        root.sh("find /usr -name '*saltern*' -o -name 'salt-*'")?,
        ""
    );
    Ok(())
}

fn the_python_interpreter_is_a_package_of_its_own() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    build(&minion, "deb")?;
    build_python(&minion, "deb")?;
    build_python(&minion, "tar")?;
    minion.file(
        "_modules/sums.py",
        "def add(one, other): return one + other",
    )?;
    minion.call(&["saltutil.sync_all"])?.ok()?;
    let add = |binary: &str| {
        minion.sh(&format!(
            "{binary} call --local -c ../conf sums.add 1 2 2>&1 || true"
        ))
    };

    // A test's root may have been given Python for Salt's sake.
    minion.sh("rm -f /usr/bin/python3*; dpkg --install saltern_*.deb")?;
    assert!(add("/usr/bin/saltern")?.contains("Install the package saltern-python"));
    minion.sh("dpkg --install saltern-python_*.deb")?;
    assert_eq!(add("/usr/bin/saltern")?, "local:\n    3\n");
    minion.sh(
        "grep -q 'PYTHON SOFTWARE FOUNDATION' /usr/share/doc/saltern-python/third-party-licenses",
    )?;
    minion.sh("dpkg --remove saltern-python; test ! -e /usr/lib/saltern")?;

    minion.sh("install -D -t /srv/unpacked/bin /usr/bin/saltern
        tar -xzf saltern-python-*.tar.gz -C /srv/unpacked --strip-components=1")?;
    assert_eq!(add("/srv/unpacked/bin/saltern")?, "local:\n    3\n");
    Ok(())
}

fn the_units_start() -> Result<()> {
    let minion = Minion::under_systemd(&[])?;
    let deb = build(&minion, "deb")?;
    minion.sh(&format!(
        r#"./bootstrap -u {deb} -i web01 -j '{{"file_client": "local"}}'"#
    ))?;
    minion.sh("systemctl start saltern-serve
        timeout 60 sh -c 'until test -S /run/saltern/serve.sock; do sleep 0.1; done'")?;
    let states = "systemctl is-active saltern-minion saltern-serve || true";
    assert_eq!(minion.sh(states)?, "active\nactive\n");
    minion.sh("dpkg --remove saltern")?;
    assert_eq!(minion.sh(states)?, "inactive\ninactive\n");
    Ok(())
}

fn bootstrap_refuses_what_it_cannot_do() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    let bootstrap = copy_bootstrap(&minion)?;
    for (flags, complaint) in [
        ("-F -c /tmp -M", "only a minion"),
        ("-U", "not supported"),
        ("git v3006", "a release of Salt"),
        ("-F -c /tmp -C", "not installed"),
        ("-u http://127.0.0.1/saltern.deb", "-z SHA256"),
        ("-u bootstrap -z 00", "has the checksum"),
        ("-u bootstrap", "is not a .deb"),
    ] {
        let answer = Answer::of(minion.program(&bootstrap).args(flags.split(' ')))?;
        assert!(
            answer.code == 1 && answer.stderr.contains(complaint),
            "{flags}: {answer}"
        );
    }
    minion.sh("test ! -e /etc/salt; mkdir /etc/salt; touch /etc/salt/minion")?;
    let answer = Answer::of(minion.program(&bootstrap).args(["-c", "/etc/salt"]))?;
    assert!(answer.stderr.contains("not where they go"), "{answer}");
    minion.sh("test -e /etc/salt/minion").map(drop)
}
