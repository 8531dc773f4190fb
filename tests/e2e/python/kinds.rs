//! Beacons, returners, sdb drivers and renderers from a tree. The daemon's part is the scenario
//! `python_files` in `tests/fleet/scenarios.py`.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::scene::{TOOL, assert_fails, call, entry, saltern, with_files};
use crate::support::{Minion, Result, trials, write};

pub fn trials() -> Vec<Trial> {
    trials![
        a_beacon_gets_salts_list_and_judges_it: [Python],
        a_returner_gets_the_masked_result: [Python],
        a_driver_keeps_secrets: [Python],
        a_confined_caller_chooses_no_profile: [Python],
        a_renderer_is_a_stage_of_any_pipeline: [Python],
        the_check_knows_each_kind: [Python],
    ]
}

const PASSWORD: &str = "plum@Orchard-4471";

const BEACON: &str = r#"
def validate(config):
    return {"limit": 3} in config, "It needs a limit of 3."
def beacon(config):
    return [{"config": config}]
def close(config):
    open(__pillar__["root"] + "/closed", "w").close()
"#;

const RETURNER: &str = r#"
import json, salt.returners

__virtualname__ = "ledger"
def __virtual__(): return __virtualname__

def returner(ret):
    """Keeps a result."""
    options = salt.returners.get_returner_options(
        "ledger", ret, {"path": "file", "page": "page"}, defaults={"page": 1},
        __salt__=__salt__, __opts__=__opts__)
    with open(options["path"], "w") as file:
        json.dump(ret | {"page": options["page"]}, file)
"#;

const DRIVER: &str = r#"
import os

__func_alias__ = {"set_": "set"}
def get(key, profile=None):
    path = f"{profile['folder']}/{key}"
    return open(path).read() if os.path.exists(path) else None
def set_(key, value, profile=None):
    with open(f"{profile['folder']}/{key}", "w") as file:
        file.write(value)
    return True
def delete(key, profile=None):
    os.remove(f"{profile['folder']}/{key}")
    return True
"#;

fn config(minion: &Minion, yaml: &str) -> Result<()> {
    minion.config(&yaml.replace("$ROOT", &minion.root().to_string_lossy()))
}

fn trusting(files: &[(&str, &str)]) -> Result<Minion> {
    let minion = with_files(files)?;
    minion.policy("trust: [tree]")?;
    Ok(minion)
}

fn a_beacon_gets_salts_list_and_judges_it() -> Result<()> {
    let rival = "def beacon(config): raise ValueError('the rival')";
    let minion = trusting(&[
        ("_beacons/frost.py", BEACON),
        ("_beacons/memusage.py", rival),
    ])?;
    let listed = call(&minion, "beacons.list_available return_yaml=False")?;
    assert!(
        listed.stdout.contains("frost") && listed.stdout.contains("inotify"),
        "{listed}"
    );
    assert_eq!(
        call(&minion, "beacons.poll frost limit=3 interval=5")?.ok()?,
        &json!([{"config": [{"limit": 3}, {"_beacon_name": "frost"}]}])
    );
    assert_eq!(minion.sh("ls")?, "closed\n");
    call(&minion, "beacons.poll memusage percent=0")?.ok()?;

    let present = |limit| {
        minion.apply(&format!(
            "frost: {{beacon.present: [limit: {limit}, save: true]}}"
        ))
    };
    assert_fails(
        &present(4)?,
        &["configuration invalid", "It needs a limit of 3."],
    );
    present(3)?.ok()?;
    present(3)?.unchanged()?;

    minion.policy("trust: [tree]\nfunctions: [beacons.*]")?;
    assert_fails(
        &call(&minion, "beacons.poll frost limit=3")?,
        &["may not call frost.beacon"],
    );
    Ok(())
}

fn a_returner_gets_the_masked_result() -> Result<()> {
    let broken = "def returner(ret): raise ValueError('no ink')";
    let minion = trusting(&[
        ("_returners/books.py", RETURNER),
        ("_returners/broken.py", broken),
    ])?;
    config(&minion, "ledger.file: $ROOT/kept")?;
    minion.pillar(&format!("password: {PASSWORD}"))?;
    let kept = || -> Result<Value> { Ok(serde_json::from_str(&minion.sh("cat kept; rm kept")?)?) };

    let flags = "--return broken,absent,ledger --set-metadata '{ticket: 7}'";
    let answer = call(&minion, &format!("{flags} test.echo {PASSWORD}"))?;
    answer.ok()?;
    let complaints = ["no ink", "'absent.returner' is not available"];
    assert!(
        complaints.iter().all(|it| answer.stderr.contains(it)),
        "{answer}"
    );
    let result = kept()?;
    let expected = json!({
        "jid": result["jid"], "id": "web01", "fun": "test.echo", "fun_args": ["<secret>"],
        "return": "<secret>", "retcode": 0, "success": true, "metadata": {"ticket": 7}, "page": 1,
    });
    assert_eq!(result, expected);

    let run = |name| format!("{name}: {{module.run: [test.echo: [hi], returner: {name}]}}\n");
    let answer = minion.apply(&(run("ledger") + &run("broken")))?;
    answer.ok()?;
    assert_eq!(kept()?["ret"], "hi");
    assert!(
        answer.state("broken")?["warnings"]
            .to_string()
            .contains("no ink"),
        "{answer}"
    );

    // What a returner writes is not what `last` means.
    config(
        &minion,
        "ledger: {file: $ROOT/kept, page: 2}\nreturn: ledger",
    )?;
    call(&minion, "file.touch $ROOT/touched")?.ok()?;
    assert_eq!(saltern(&minion, &["undo", "last"])?.code, 0);
    assert_eq!(
        (&*minion.sh("ls")?, &kept()?["page"]),
        ("kept\n", &json!(2))
    );

    assert_eq!(
        call(&minion, "sys.list_returners")?.ok()?,
        &json!(["broken", "ledger"])
    );
    let doc = call(&minion, "sys.returner_doc ledger")?;
    assert!(
        doc.value["ledger.returner"]
            .to_string()
            .contains("Keeps a result."),
        "{doc}"
    );

    minion.sh("rm kept")?;
    minion.policy("trust: []")?;
    assert!(
        call(&minion, "test.ping")?
            .stderr
            .contains("Denied by policy")
    );
    assert_eq!(minion.sh("ls")?, "");
    Ok(())
}

fn a_driver_keeps_secrets() -> Result<()> {
    let minion = trusting(&[("_sdb/safe.py", DRIVER)])?;
    config(
        &minion,
        "store: {driver: safe, folder: $ROOT}\nshop: {pass: sdb://store/db}",
    )?;
    minion.pillar("own: {driver: safe, folder: '{{ pillar.root }}'}\nlink: sdb://own/db")?;
    call(&minion, &format!("sdb.set sdb://store/db {PASSWORD}"))?.ok()?;
    for lookup in [
        "sdb.get sdb://store/db",
        "config.get shop:pass",
        "config.get link",
    ] {
        assert_eq!(call(&minion, lookup)?.ok()?, "<secret>", "{lookup}");
        assert_eq!(
            call(&minion, &format!("{lookup} show_secrets=True"))?.ok()?,
            PASSWORD
        );
    }
    let copy = "{{ pillar.root }}/copy: {file.managed: [contents: '{{ opts.shop.pass }}']}";
    assert!(!minion.apply(copy)?.stdout.contains(PASSWORD));
    assert_eq!(minion.sh("cat copy")?.trim(), PASSWORD);

    let hash = "sdb.get_or_set_hash sdb://store/made length=20 show_secrets=True";
    let made = call(&minion, hash)?.ok()?.clone();
    assert_eq!(
        (made.as_str().map(str::len), &made),
        (Some(20), call(&minion, hash)?.ok()?)
    );
    call(&minion, "sdb.delete sdb://store/made")?.ok()?;
    assert_eq!(
        call(&minion, "sdb.get sdb://store/made")?.ok()?,
        &Value::Null
    );
    assert_fails(
        &call(&minion, "sdb.get_or_set_hash sdb://stroe/made")?,
        &["a profile"],
    );

    config(&minion, "store: {driver: vault}")?;
    assert_fails(
        &call(&minion, "sdb.get sdb://store/db")?,
        &["saltext-vault"],
    );
    config(&minion, "store: {driver: safe}\nmaster: sdb://store/db")?;
    assert_fails(
        &call(&minion, "test.ping")?,
        &["reads master before any Python runs"],
    );
    Ok(())
}

fn a_confined_caller_chooses_no_profile() -> Result<()> {
    let minion = with_files(&[("_sdb/safe.py", DRIVER), ("_modules/tool.py", TOOL)])?;
    config(
        &minion,
        "store: {driver: safe, folder: $ROOT}\ngiven: sdb://store/db",
    )?;
    minion.pillar("link: sdb://store/db")?;
    minion.sh(&format!("printf {PASSWORD} >db"))?;
    let driver = entry(
        "_sdb/safe.py",
        DRIVER,
        &format!("read: ['{}/*']", minion.root().display()),
    );
    let allow = |options: &str| {
        let lists =
            format!("functions: [sdb.get, config.get], pillar: [link], options: [{options}]");
        minion.policy(&format!(
            "modules: {{{driver}, {}}}",
            entry("_modules/tool.py", TOOL, &lists)
        ))
    };
    let ask = |lookup| call(&minion, &format!("tool.call {lookup} show_secrets=True"));
    let chosen = ["sdb.get sdb://store/db", "config.get link"];

    allow("given")?;
    assert_eq!(ask("config.get given")?.ok()?, PASSWORD);
    for lookup in chosen {
        assert_fails(&ask(lookup)?, &["may not read the option store"]);
    }
    allow("store")?;
    for lookup in chosen {
        assert_eq!(ask(lookup)?.ok()?, PASSWORD);
    }
    Ok(())
}

fn a_renderer_is_a_stage_of_any_pipeline() -> Result<()> {
    let swap = "import io
def render(stream, saltenv='base', sls='', argline='', **kwargs):
    return io.StringIO(stream.read().replace('WORD', f'{argline}-{saltenv}-{sls}'))";
    let said = "def render(data, saltenv, sls, **kwargs):
    return {key: {'test.succeed_without_changes': [{'comment': it}]} for key, it in data.items()}";
    let both = "def render(stream, saltenv, sls, renderers, context=None, **kwargs):
    return renderers['yaml'](renderers['jinja'](stream, saltenv, sls, context=context))";
    let rival = "def render(*args, **kwargs): raise ValueError('the rival')";
    let minion = trusting(&[
        ("_renderers/swap.py", swap),
        ("_renderers/said.py", said),
        ("_renderers/both.py", both),
        ("_renderers/yaml.py", rival),
        ("_renderers/broken.py", "import orchard"),
    ])?;
    let answer = minion.apply("#!swap plum|jinja|yaml|said\na: {{ 'WORD' | upper }}")?;
    assert_eq!(answer.state("a")?["comment"], "PLUM-BASE-MAIN");
    let rendered = call(
        &minion,
        "slsutil.renderer string='n is {{ n }}' default_renderer=both n=2",
    )?;
    assert_eq!(rendered.ok()?, "n is 2");
    assert_eq!(
        call(&minion, "sys.list_renderers 's*' 'j*'")?.ok()?,
        &json!(["jinja", "json", "said", "swap"])
    );
    assert_fails(
        &minion.apply("#!broken\na: b")?,
        &["'broken' is not available", "orchard"],
    );
    assert_fails(
        &minion.apply("#!said\na: b")?,
        &["main.sls with said", "AttributeError"],
    );

    write(
        &minion.path("pillar/data.sls"),
        "#!swap pear|yaml\nfruit: WORD",
    )?;
    let fruit = call(&minion, "pillar.get fruit unmask=True")?;
    assert!(fruit.ok()?.to_string().contains("pear-base-"), "{fruit}");
    Ok(())
}

fn the_check_knows_each_kind() -> Result<()> {
    let minion = Minion::new()?.with_python()?;
    minion.policy("trust: [tree]")?;
    minion.file("_beacons/frost.py", BEACON)?;
    minion.file("_returners/books.py", RETURNER)?;
    minion.file("_sdb/safe.py", DRIVER)?;
    minion.file("main.sls", "a: test.nop")?;
    minion.config("return: ledger\nbeacons: {frost: [limit: 3]}")?;
    let check = || saltern(&minion, &["check", "main"]);
    let sound = check()?;
    assert!(
        sound.code == 0 && sound.stdout.contains("loads as ledger"),
        "{sound}"
    );

    minion.file("_sdb/env.py", DRIVER)?;
    minion.config("return: redis\nbeacons: {frost: [limit: 4]}")?;
    let expected = [
        "3 things stand",
        "own env is used",
        "saltext-redis",
        "It needs a limit of 3.",
    ];
    assert_fails(&check()?, &expected);
    Ok(())
}
