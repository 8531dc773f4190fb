//! A tenant's plan stays within its grant.

use libtest_mimic::Trial;
use serde_json::json;

use super::result;
use crate::support::{Answer, Debian, Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![is_denied_what_its_run_is_denied: [Debian]]
}

const POLICY: &str = "
tenants:
  shop:
    user: nobody
    file_roots: [/srv/shop/states]
    functions: [file.*, test.*, cmd.*, pkg.*, user.*]
    write: [/srv/shop/**]
    commands: [grep * *, cat *]
    limits: {memory: 32MiB}
";

const STATES: &str = "
own: {file.managed: [name: /srv/shop/site, contents: 'port = 80']}
edit: {file.replace: [name: /srv/shop/site, pattern: '80', repl: '81', onlyif: grep 80 /srv/shop/site]}
write: {file.managed: [name: /srv/other, contents: mine]}
read: {file.managed: [name: /srv/shop/copy, source: /srv/other]}
program: {test.succeed_with_changes: [onlyif: cat /srv/other]}
command: {cmd.run: [name: id]}
hello: {pkg.installed: [refresh: False]}
intruder: user.present
";

fn is_denied_what_its_run_is_denied() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.policy(POLICY)?;
    minion.file("main.sls", STATES)?;
    minion.sh("install -D $STATES/main.sls /srv/shop/states/main.sls; echo CANARY >/srv/other")?;
    let saltern = Debian::SALTERN;
    minion.sh(&format!(
        "setsid {saltern} serve -c ../conf --socket /run/serve.sock >/dev/null 2>&1 &
         timeout 60 sh -c 'until test -S /run/serve.sock; do sleep 0.02; done'"
    ))?;
    let as_tenant = |words: &str| {
        let mut command = minion.program("setpriv");
        command.args([
            "--reuid=nobody",
            "--regid=nogroup",
            "--clear-groups",
            saltern,
        ]);
        command.args(words.split(' '));
        Answer::of(command.args(["--tenant=shop", "--socket=/run/serve.sock", "--out=json"]))
    };

    let review = as_tenant("plan main")?;
    assert_eq!(
        minion.sh("ls /srv/shop; cat /srv/other")?,
        "states\nCANARY\n"
    );
    assert!(!review.to_string().contains("CANARY"), "{review}");
    let denied = json!(["write", "read", "command", "hello", "intruder"]);
    assert_eq!(review.value["failing"], denied, "{review}");

    let real = as_tenant("call state.apply main")?;
    assert_ne!(real.state("edit")?["changes"], json!({}), "{real}");
    for done in real.states() {
        let planned = result(&review, done["__id__"].as_str().unwrap_or_default());
        for key in ["changes", "comment", "outcome"] {
            assert_eq!(planned[key], done[key], "{planned:#}");
        }
    }
    Ok(())
}
