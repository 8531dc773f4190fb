//! `saltern provision`, in a throwaway Debian root where a normal user stages the files.

use libtest_mimic::Trial;

use crate::support::{Answer, Debian, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        installs_privately_and_once: [Debian],
        replaces_only_by_force: [Debian],
        the_keys_go_to_the_folder_of_the_staged_id: [Debian],
        files_as_editors_save_them_are_installed_clean: [Debian],
        bad_input_changes_nothing: [Debian],
        a_failure_half_way_is_undone: [Debian],
    ]
}

const STAGE: &str = r"
    useradd vagrant; mkdir /stage; cd /stage
    echo 'file_client: local' >minion; echo web07 >minion_id; echo 'role: web' >grains; touch master
    openssl genrsa -out minion.pem 2048; openssl rsa -in minion.pem -pubout -out minion.pub
    chmod 644 *; chown -R vagrant: .
";

fn staged() -> Result<Minion> {
    let minion = Minion::in_debian(&[])?;
    minion.sh(STAGE)?;
    Ok(minion)
}

fn provision(minion: &Minion, flags: &[&str]) -> Result<Answer> {
    let mut command = minion.program(Debian::SALTERN);
    Answer::of(command.args(["provision", "--from", "/stage"]).args(flags))
}

fn installs_privately_and_once() -> Result<()> {
    let minion = staged()?;
    minion.sh(
        r#"mkdir /srv/salt; cd /srv/salt; echo "base: {web07: [a]}" >top.sls
        echo "/srv/{{ grains.role }}: file.directory" >a.sls"#,
    )?;
    let first = provision(&minion, &["--apply"])?;
    first.ok()?;
    assert!(
        first.stderr.contains("/stage/master is not used"),
        "{first}"
    );
    assert_eq!(
        minion.sh("test -d /srv/web; cd /etc/salt; stat -c '%a %U %n' grains minion* pki/minion pki/minion/*")?,
        "600 root grains\n600 root minion\n600 root minion_id\n700 root pki/minion\n\
         400 root pki/minion/minion.pem\n644 root pki/minion/minion.pub\n"
    );
    let second = provision(&minion, &[])?;
    assert_eq!(second.stdout.matches("unchanged").count(), 5, "{second}");
    assert!(!second.stdout.contains("undo"), "{second}");

    minion.sh("chown vagrant /etc/salt/minion; chmod 755 /etc/salt/pki/minion")?;
    provision(&minion, &[])?.ok()?;
    let mended = minion.sh("stat -c '%a %U' /etc/salt/minion /etc/salt/pki/minion")?;
    assert_eq!(mended, "600 root\n700 root\n");
    Ok(())
}

fn replaces_only_by_force() -> Result<()> {
    let minion = staged()?;
    minion.sh("mkdir /etc/salt; echo 'role: old' >/etc/salt/grains")?;
    let refused = provision(&minion, &[])?;
    assert!(
        refused.code == 1 && refused.stderr.contains("--force"),
        "{refused}"
    );
    assert_eq!(minion.sh("ls /etc/salt")?, "grains\n");

    provision(&minion, &["--force"])?.ok()?;
    let backup = "/var/cache/salt/minion/file_backup/etc/salt/grains_*";
    let both = minion.sh(&format!("cat /etc/salt/grains {backup}"))?;
    assert_eq!(both, "role: web\nrole: old\n");
    minion.sh(&format!("{} undo last", Debian::SALTERN))?;
    assert_eq!(
        minion.sh("cd /etc/salt; ls; cat grains")?,
        "grains\nrole: old\n"
    );
    Ok(())
}

fn files_as_editors_save_them_are_installed_clean() -> Result<()> {
    let minion = staged()?;
    minion.sh("cp -a /stage /good")?;
    for save in [
        r"sed '1s/^/\xef\xbb\xbf/; s/$/\r/'",
        r"sed '1s/^/\n/; s/.*/  & /'",
        "iconv -f UTF-8 -t UTF-16",
    ] {
        minion.sh(&format!(
            "rm -rf /etc/salt; for it in minion_id minion.pem minion.pub; do {save} </good/$it >/stage/$it; done"
        ))?;
        provision(&minion, &[])?.ok()?;
        minion.sh(
            "cd /etc/salt; for it in minion_id pki/minion/*; do cmp $it /good/${it##*/}; done",
        )?;
    }

    minion.sh("echo 'id: other' >>/stage/minion")?;
    let answer = provision(&minion, &["--force"])?;
    assert!(
        answer.stderr.contains("minion_id has no effect"),
        "{answer}"
    );
    Ok(())
}

fn the_keys_go_to_the_folder_of_the_staged_id() -> Result<()> {
    let minion = staged()?;
    minion.sh("mkdir /etc/salt; echo 'append_minionid_config_dirs: [pki_dir]' >>/stage/minion")?;
    provision(&minion, &[])?.ok()?;
    assert_eq!(minion.sh("ls /etc/salt/pki/minion")?, "web07\n");
    Ok(())
}

fn bad_input_changes_nothing() -> Result<()> {
    let minion = staged()?;
    minion.sh("cp -a /stage /good")?;
    for (spoil, complaint) in [
        ("echo 'a: [' >minion", "/stage/minion"),
        ("echo '- a' >grains", "/stage/grains"),
        ("echo 'a b' >minion_id", "one word"),
        ("openssl genrsa -out minion.pem 2048", "not a pair"),
        ("echo text >minion.pem", "not an unencrypted RSA key"),
        ("rm minion.pub", "stage both"),
        ("ln -sf /good/grains grains", "it is a link"),
        ("rm grains; mkfifo grains", "not a regular file"),
        ("chown nobody minion", "belongs to user 65534"),
        ("rm *", "has none of"),
    ] {
        minion.sh(&format!(
            "rm -r /stage; cp -a /good /stage; cd /stage; {spoil}"
        ))?;
        let answer = provision(&minion, &["--force"])?;
        assert!(
            answer.code == 1 && answer.stderr.contains(complaint),
            "{spoil}: {answer}"
        );
    }
    let mut user = minion.program("setpriv");
    let user = user.args([
        "--reuid=vagrant",
        Debian::SALTERN,
        "provision",
        "--from=/good",
    ]);
    let answer = Answer::of(user)?;
    assert!(
        answer.code == 1 && answer.stderr.contains("sudo"),
        "{answer}"
    );
    minion.sh("test ! -e /etc/salt").map(drop)
}

fn a_failure_half_way_is_undone() -> Result<()> {
    let minion = staged()?;
    // minion_id comes last.
    minion.sh(
        "mkdir -p /etc/salt/policy.d; cd /etc/salt; echo 'role: old' >grains
        echo \"rules: [{paths: [/etc/salt/minion_id], max_mode: '0400'}]\" >policy.d/a.yaml",
    )?;
    let answer = provision(&minion, &["--force"])?;
    assert!(
        answer.stderr.contains("nothing was installed: Denied"),
        "{answer}"
    );
    let left = minion.sh("cd /etc/salt; ls; cat grains")?;
    assert_eq!(left, "grains\npolicy.d\nrole: old\n");
    Ok(())
}
