//! What a target gets from its controller, and what it keeps.

use libtest_mimic::Trial;
use serde_json::json;

use super::rig::Desk;
use crate::support::{Result, interpreter, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        pillar_the_journal_and_the_mine: [Debian, Tool("ssh")],
        python_is_sent_when_needed: [Debian, Python, Tool("ssh")],
    ]
}

const PILLAR: &str = "
who: {{ grains.id }} on {{ grains.host }} as {{ grains.role }}
motto: only-for-{{ opts.id }}-eyes
mine_functions: {greeting: {mine_function: test.echo, text: 'from {{ grains.id }}'}}
";

const STATES: &str = "
/srv/app.conf: {file.managed: [source: 'salt://app.conf', template: jinja]}
reload:
  cmd.run:
    - name: echo $MOTTO | wc -c >>/srv/reloads
    - env: {MOTTO: {{ pillar.motto }}}
    - onchanges: [file: /srv/app.conf]
";

fn pillar_the_journal_and_the_mine() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    let private = json!({"mine_function": "test.ping", "allow_tgt": "db"});
    desk.roster(json!({
        "web": target.entry("root", json!({"grains": {"role": "front"}})),
        "db": target.entry("root", json!({"grains": {"role": "back"}, "mine_functions": {"private": private}})),
    }))?;
    desk.config("mine_functions: {test.true: []}")?;
    desk.write("pillar/top.sls", "base: {'*': [data]}")?;
    desk.write("pillar/data.sls", PILLAR)?;
    desk.write("states/top.sls", "base: {'*': [app]}")?;
    desk.write("states/app.sls", STATES)?;
    desk.write(
        "states/app.conf",
        "{{ pillar.who }}\n{{ salt['mine.get']('d*', 'greeting') }}\n",
    )?;
    let web = |arguments: &[&str]| {
        Result::<_>::Ok(desk.ssh(&[&["web"], arguments].concat())?.ok()?["web"].clone())
    };

    target.sh("echo old >/srv/app.conf")?;
    assert!(
        desk.ssh(&["web", "state.plan"])?
            .to_string()
            .contains("+web on web01 as front")
    );
    assert_eq!(target.sh("cat /srv/*")?, "old\n");
    web(&["state.apply", "pillar={extra: given-by-hand}"])?;
    assert_eq!(
        target.sh("cat /srv/*")?,
        "web on web01 as front\n{'db': 'from db'}\n18\n"
    );
    let traces = "grep -rlE 'for-web-eyes|given-by-hand' /var/cache/salt /var/cache/saltern-ssh /var/tmp /tmp /root /etc /run || true";
    assert_eq!(target.sh(traces)?, "");

    assert_eq!(web(&["journal.show", "last"])?["by"]["via"], "ssh");

    // The reaction's arguments were kept all the same, for this controller alone.
    assert!(web(&["journal.list"])?.to_string().contains("state.apply"));
    assert_eq!(
        web(&["journal.show", "last"])?["entries"][0]["object"],
        "/srv/app.conf"
    );
    assert_eq!(
        web(&["journal.undo", "last", "react=True"])?["complete"],
        true
    );
    assert_eq!(target.sh("cat /srv/*")?, "old\n18\n18\n");

    // Only what is in mine_functions runs, and allow_tgt holds.
    let mine = desk.ssh(&[
        "*",
        "mine.get",
        "role:back",
        "private,test.true,test.version",
        "grain",
    ])?;
    assert_eq!(mine.ok()?["web"], json!({"test.true": {"db": true}}));
    assert_eq!(mine.value["db"]["private"], json!({"db": true}));
    assert!(
        mine.stderr.contains("The mine has no test.version"),
        "{mine}"
    );

    // The target's own policy holds, whatever the controller would lend it.
    desk.write("conf/ssh/policy.d/lent.yaml", "write: ['/**']")?;
    target
        .sh("mkdir -p /etc/salt/policy.d; echo 'write: [/opt/**]' >/etc/salt/policy.d/own.yaml")?;
    let denied = desk.ssh(&["web", "state.apply"])?;
    assert!(
        denied.code != 0 && denied.stdout.contains("Denied by policy"),
        "{denied}"
    );
    Ok(())
}

fn python_is_sent_when_needed() -> Result<()> {
    let desk = Desk::new()?;
    let target = desk.target(&[])?;
    desk.roster(json!({"web": target.entry("root", json!({}))}))?;
    desk.write(
        "states/_modules/site.py",
        "def name():\n    return open('/etc/debian_version').read()[:0] + __grains__['id']\n",
    )?;
    desk.write("conf/ssh/policy.d/tree.yaml", "trust: [tree]")?;
    desk.config("python_interpreter: /nowhere/python.code")?;
    let lacking = desk.ssh(&["web", "site.name"])?;
    assert!(
        lacking
            .to_string()
            .contains("On the controller: Saltern's Python"),
        "{lacking}"
    );

    desk.config(&format!("python_interpreter: {}", interpreter()?.display()))?;
    assert_eq!(desk.ssh(&["web", "site.name"])?.ok()?["web"], "web");
    std::fs::remove_file(desk.path("states/_modules/site.py"))?;
    let gone = desk.ssh(&["web", "site.name"])?;
    assert!(gone.stdout.contains("is not available"), "{gone}");
    Ok(())
}
