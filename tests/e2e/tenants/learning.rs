//! `saltern policy learn --plan` and `--dry-run`.

use libtest_mimic::Trial;

use super::{CANARY, Host, assert_says};
use crate::support::{Answer, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_plan_teaches_what_a_tenant_lacks: [Root],
        a_dry_run_teaches_it_too: [Root],
        learning_lends_nothing_private_and_changes_nothing: [Root],
        a_warning_stands_on_its_own_line_and_sees_through_links: [Root],
        a_plan_teaches_what_a_module_lacks_and_nothing_else: [Root],
    ]
}

/// What `policy learn` prints for `flags`, having changed nothing.
fn learn(host: &Host, flags: &str) -> Result<Answer> {
    let before = host.snapshot()?;
    let learned = host.run(&format!("policy learn {flags}"))?;
    assert_eq!(host.snapshot()?, before);
    Ok(learned)
}

fn a_plan_teaches_what_a_tenant_lacks() -> Result<()> {
    let host = Host::new()?;
    host.sh("openssl req -x509 -key keys/server.key -subj /CN=CA -days 365 -out keys/ca.crt")?;
    host.states(
        "conf: {file.managed: [name: $ROOT/app/etc/a.conf, contents: x, makedirs: true, mode: '0600']}
edit: {file.append: [name: $ROOT/app/etc/a.conf, text: y, require: [conf]]}
$ROOT/app/www.key: {x509.private_key_managed: [algo: ec, require: [edit]]}
$ROOT/own/granted: {file.managed: [source: $ROOT/den/page]}
/bin/true --again: {cmd.run: [onlyif: 'test 1', onchanges: [edit]]}
$ROOT/app/www.crt: {x509.certificate_managed: [private_key: $ROOT/app/www.key, CN: www.shop.example,
  days_valid: 60, signing_private_key: $ROOT/keys/server.key, signing_cert: $ROOT/keys/ca.crt]}",
    )?;
    let learned = learn(&host, "--tenant shop --plan main")?;
    let expected = "tenants:
  shop:
    read:
      - $ROOT/den/page
    write:
      - $ROOT/app/**
    commands:
      - '/bin/true --again'
      - 'test 1'
    sign:
      - {ca: $ROOT/keys/server.key, names: [www.shop.example], max_days: 60}
";
    assert_eq!(learned.stdout, host.expand(expected), "{learned}");
    // No plan signs with a key that the tenant has not been given.
    assert!(learned.stderr.contains("www.crt: Denied"), "{learned}");

    host.add_policy(&learned.stdout)?;
    let again = learn(&host, "--tenant shop --plan main")?;
    assert_eq!((again.code, &*again.stdout), (0, ""), "{again}");
    host.run("call --tenant shop state.apply main")?.ok()?;
    assert_says(&host.run("policy learn --plan main")?, "whose entry");
    Ok(())
}

fn a_dry_run_teaches_it_too() -> Result<()> {
    let host = Host::new()?;
    host.sh("mkdir app")?;
    host.states("$ROOT/app/a: {file.managed: [contents: x]}\nb: {ini.options_present: [name: $ROOT/app/b, sections: {a: b}]}")?;
    let learned = learn(&host, "--tenant shop --dry-run main")?;
    host.add_policy(&learned.stdout)?;
    host.run("call --tenant shop state.apply main")?.ok()?;
    assert_says(&learned, &host.expand("- $ROOT/app/**"));
    Ok(())
}

fn learning_lends_nothing_private_and_changes_nothing() -> Result<()> {
    let host = Host::new()?;
    host.sh("mkdir open; mkdir -m 754 shut; mkdir -m 705 barred
        echo CANARY | tee shut/page barred/page >open/private; chmod 600 open/private")?;
    let show = "{{ raise(salt['file.read']('$ROOT/PATH')) }}";
    let mut trees = Vec::from_iter(
        ["open/private", "shut/page", "barred/page", "other/secret"]
            .map(|it| show.replace("PATH", it)),
    );
    trees.push(show.replace("$ROOT/PATH", "/proc/self/maps"));
    for (change, path) in [
        ("set_mode']('$ROOT/open/private', '0644')", "open/private"),
        ("set_mode']('$ROOT/shut', '0755')", "shut/page"),
        (
            "rename']('$ROOT/open', '$ROOT/own/moved')",
            "own/moved/private",
        ),
    ] {
        trees.push(format!(
            "{{% do salt['file.{change} %}}{}",
            show.replace("PATH", path)
        ));
    }
    for tree in trees {
        host.states(&tree)?;
        for how in ["--plan", "--dry-run"] {
            let learned = learn(&host, &format!("--tenant shop {how} main"))?;
            assert_says(&learned, "Denied by policy");
            assert!(!learned.to_string().contains(CANARY), "{tree}: {learned}");
        }
    }
    host.states(&show.replace("PATH", "den/page"))?;
    assert_says(&learn(&host, "--tenant shop --plan main")?, "for everyone");

    // What templates and conditions do is real in a dry run.
    let condition = "a: {test.nop: [unless: mkdir $ROOT/own/new]}";
    for tree in [
        "{% do salt['file.touch']('$ROOT/open/new') %}",
        "{% do salt['file.touch']('$ROOT/own/new') %}",
        condition,
    ] {
        host.states(tree)?;
        let learned = learn(&host, "--tenant shop --dry-run main")?;
        assert_says(&learned, "Denied by policy");
    }

    // A program that its entry allows runs, unless a function had to be lent.
    host.add_policy("tenants: {shop: {commands: ['*']}}")?;
    host.states(&format!("{{% do salt['random.get_str']() %}}{condition}"))?;
    let learned = learn(&host, "--tenant shop --dry-run main")?;
    assert_says(&learned, "nothing may change");
    host.states("a: {test.nop: [unless: id]}")?;
    assert_says(
        &learn(&host, "--tenant shop --dry-run main")?,
        "Nothing to add",
    );
    Ok(())
}

fn a_warning_stands_on_its_own_line_and_sees_through_links() -> Result<()> {
    let host = Host::new()?;
    host.states(
        r#"a: {cmd.run: [name: "echo \u2028\u0085"]}
c: {file.managed: [name: "/etc/cron.d/a\u2028b"]}
d: {file.managed: [name: /etc/sudoers.d/d]}"#,
    )?;
    let learned = learn(&host, "--tenant shop --plan main --exact")?;
    assert!(learned.stdout.is_ascii(), "{learned}");
    assert_says(&learned, "- /etc/sudoers.d/d  # warning");

    host.sh("ln -s /etc settings")?;
    host.add_policy("tenants: {shop: {write: [$ROOT/settings/cron.d/shop]}}")?;
    assert_says(&host.run("policy check")?, "cron jobs");
    Ok(())
}

fn a_plan_teaches_what_a_module_lacks_and_nothing_else() -> Result<()> {
    let host = Host::with_guest()?;
    let sls =
        "x: {rogue.wide: [steps: 'manage $ROOT/new/a; manage $ROOT/new/b; manage $ROOT/den/c']}";
    host.sh(&format!(
        "mkdir new; cat >../states/main.sls <<'END'\n{sls}\nEND"
    ))?;
    let learned = learn(&host, "--module rogue --plan --local main")?;
    let expected = "modules:\n  rogue:\n    write:\n      - $ROOT/new/**\n";
    assert_eq!(learned.stdout, host.expand(expected), "{learned}");

    // The other entries hold.
    host.add_policy("write: [$ROOT/den/**]")?;
    let learned = learn(&host, "--module rogue --plan --local main")?;
    assert!(learned.stderr.contains("Denied by policy"), "{learned}");
    Ok(())
}
