//! `examples/demo` shows what it says it does.

use libtest_mimic::Trial;

use crate::support::{Debian, Minion, Program, Result, checkout, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        converges_refuses_and_rests: [Tool("openssl"), Tool("dpkg")],
        changes_nothing_outside_its_folder: [Debian],
    ]
}

fn converges_refuses_and_rests() -> Result<()> {
    let minion = Minion::new()?;
    let mut demo = minion.program(checkout("examples/demo/run"));
    let output = run(demo.arg(Program::Saltern.path()).arg("."))?;
    let [_, first, verified, refused, rotated, last] =
        output.split("\n== ").collect::<Vec<_>>()[..]
    else {
        anyhow::bail!("the demo has five steps:\n{output}");
    };
    assert!(first.contains("Succeeded: 11 (changed=10)"), "{first}");
    assert!(verified.contains("server.crt: OK"), "{verified}");
    assert!(refused.contains("Denied by policy"), "{refused}");
    assert!(rotated.contains("+password = <secret>"), "{rotated}");
    assert!(last.contains("Succeeded: 11\n"), "{last}");
    assert!(!output.contains("-password"), "{output}");
    assert!(!minion.root().join("conf/policy.d").exists());
    assert_eq!(
        minion.sh("cd shop; stat -c '%n %a' *.conf *.key")?,
        "shop.conf 640\nca.key 400\nserver.key 400\n"
    );
    Ok(())
}

fn changes_nothing_outside_its_folder() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.load(&checkout("examples/demo"), "")?;
    minion.sh(&format!(
        r#"touch start; "$STATES/run" {} ."#,
        Debian::SALTERN
    ))?;
    // The minion's folder is a mount of its own, which -xdev does not enter.
    let changed = minion.sh(r#"find / -xdev -cnewer start ! -samefile .."#)?;
    assert_eq!(changed, "");
    Ok(())
}
