//! Targets that lie. Each is a file of bytes, which a stand-in for `ssh` plays to the controller.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use libtest_mimic::Trial;
use saltern_formats::msgpack;
use saltern_value::{Dict, Value, dict, list};
use serde_json::{Value as Json, json};

use super::rig::{Desk, answer};
use crate::support::{Answer, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        gets_only_what_is_its_own,
        grains_fetch_no_secret,
        cannot_harm_the_controller
    ]
}

/// Plays the file that has the host's name, and keeps what it is sent.
const SSH: &str = r#"#!/bin/sh
while [ "$1" != -- ]; do shift; done
cat "mock/$2" &
exec cat 3>&1 >"mock/$2.heard"
"#;

const GREETING: &[u8] = b"@saltern-ssh ready\n@saltern-ssh hello 1\n";
const REPLY: u8 = 0xf6;
const QUESTION: u8 = 0xf9;
const LOG: u8 = 0xfa;
const DONE: u8 = 0xfb;

fn raw_frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [
        &[kind, 0, 0, 0, 0][..],
        &(body.len() as u32).to_be_bytes(),
        body,
    ]
    .concat()
}

fn frame(kind: u8, body: impl Into<Value>) -> Vec<u8> {
    raw_frame(
        kind,
        &msgpack::encode(&body.into()).expect("it is plain data"),
    )
}

fn done(value: impl Into<Value>) -> Vec<u8> {
    frame(DONE, dict! { "return" => value.into(), "retcode" => 0 })
}

/// Runs `saltern ssh` on targets that send these bytes after their greeting.
fn play(desk: &Desk, targets: &[(&str, Vec<u8>)], arguments: &[&str]) -> Result<Answer> {
    desk.write("bin/ssh", SSH)?;
    fs::set_permissions(desk.path("bin/ssh"), PermissionsExt::from_mode(0o755))?;
    for (id, bytes) in targets {
        desk.write(&format!("mock/{id}"), [GREETING, bytes].concat())?;
    }
    let entry = |id| {
        let options = json!({"pillarenv": "base"});
        json!({"host": id, "passwd": "roster-secret", "priv": "home/other", "minion_opts": options})
    };
    desk.roster(targets.iter().map(|(id, _)| (*id, entry(id))).collect())?;
    perform(desk, arguments)
}

fn perform(desk: &Desk, arguments: &[&str]) -> Result<Answer> {
    let path = format!("{}:/usr/bin:/bin", desk.path("bin").display());
    answer(desk.command().env("PATH", path).args(arguments))
}

fn gets_only_what_is_its_own() -> Result<()> {
    let desk = Desk::new()?;
    // The worst layout: the whole project is the file root.
    let [top, pillar, other] = ["", "pillar", "other"].map(|it| desk.path(it));
    let roots =
        json!({"file_roots": {"base": [top]}, "pillar_roots": {"base": [pillar], "prod": [other]}});
    desk.config(&roots.to_string())?;
    desk.write("motd", "public-text")?;
    desk.write("pillar/top.sls", "base: {'*': [common], db: [db]}")?;
    desk.write("pillar/db.sls", "password: db-secret")?;
    desk.write("other/top.sls", "prod: {'*': [all]}")?;
    desk.write("other/all.sls", "password: prod-secret")?;
    let common = "name: is-{{ grains.id }}\nhost: {{ grains.host }}\n\
                  ran: {{ salt['cmd.shell']('echo ' ~ grains.os) }}\n\
                  {% if pillar.get('role') %}include: [db]{% endif %}";
    desk.write("pillar/common.sls", common)?;
    symlink("pillar", desk.path("link"))?;
    desk.write(".git/objects/copy", "history-secret")?;
    desk.write("formula/.git/HEAD", "formulas-history")?;
    desk.write("home/.ssh/id", "home-secret")?;
    desk.write("home/.ssh/id.pub", "public-half")?;

    let file = |saltenv: &str, path: &str| {
        (
            "_serve_file",
            dict! { "saltenv" => saltenv, "path" => path, "loc" => 0 },
        )
    };
    let pillar = |host: &str, os: &str, pillarenv: &str, overrides: Dict| {
        let grains = dict! { "id" => "db", "host" => host, "os" => os };
        (
            "_pillar",
            dict! { "id" => "db", "grains" => grains, "pillarenv" => pillarenv, "pillar_override" => overrides },
        )
    };
    let questions = [
        file("base", "motd"),
        file("base", "pillar/db.sls"),
        file("base", "link/db.sls"),
        file("base", "conf/roster"),
        file("base", "home/key"),
        file("base", "home/.ssh/id"),
        file("base", "home/.ssh/id.pub"),
        file("base", ".git/objects/copy"),
        file("base", "formula/.git/HEAD"),
        file("base", "/etc/passwd"),
        file("base", "../../../../etc/passwd"),
        file("../../../../etc", "passwd"),
        (
            "_file_list",
            dict! { "saltenv" => "base", "prefix" => "../../../../etc" },
        ),
        pillar("web", "Debian", "base", dict! { "role" => "db" }),
        pillar("web\ninclude: [db]", "Debian", "base", dict! {}),
        pillar("web", "x; touch pwned", "base", dict! {}),
        pillar("web", "Debian", "prod", dict! {}),
        (
            "_file_recv",
            dict! { "path" => list!["pwned"], "data" => "x" },
        ),
        ("minion_pub", dict! { "tgt" => "*", "fun" => "cmd.run" }),
    ];
    let asked = questions.map(|(command, load)| frame(QUESTION, list![command, load]));
    let played = play(
        &desk,
        &[("web", [asked.concat(), done(true)].concat())],
        &["web", "test.ping"],
    )?;
    played.ok()?;
    let heard = String::from_utf8_lossy(&fs::read(desk.path("mock/web.heard"))?).into_owned();
    for given in [
        "public-text",
        "public-half",
        "formulas-history",
        "is-web",
        "x_ touch pwned",
        "pillarenv is base",
        "no master for minion_pub",
    ] {
        assert!(heard.contains(given), "{given}: {heard}\n{played}");
    }
    for withheld in ["-secret", "is-db", "PRIVATE KEY", "root:", "passwd"] {
        assert!(!heard.contains(withheld), "{withheld}: {heard}");
    }
    assert!(!desk.path("pwned").exists());
    Ok(())
}

fn grains_fetch_no_secret() -> Result<()> {
    let desk = Desk::new()?;
    desk.write("vault.yaml", "key: vault-secret")?;
    let vault = json!({"vault": {"driver": "yaml", "files": [desk.path("vault.yaml")]}});
    desk.config(&vault.to_string())?;
    desk.write("pillar/top.sls", "base: {'*': [all], 'G@role:db': [db]}")?;
    desk.write("pillar/db.sls", "password: db-secret")?;
    let all = "team: {{ salt['config.get']('team') }}\n\
               ran: {{ salt['cmd.shell']('echo ran-on-' ~ grains.os) }}";
    desk.write("pillar/all.sls", all)?;
    let ask = |grains: Dict| frame(QUESTION, list!["_pillar", dict! { "grains" => grains }]);
    let honest =
        dict! { "os" => "Debian", "shell" => "/usr/bin/oddsh", "team" => "sdb://vault/key" };
    let bytes = [ask(honest), ask(dict! { "role" => "db" }), done(true)].concat();
    play(&desk, &[("web", bytes.clone()), ("db", bytes)], &["-H"])?;

    // An entry counts even while it is wrong.
    let grains = json!({"role": "db", "os": "Arch"});
    let heard = |id: &str, port: Json| {
        desk.roster(json!({"web": "web", "db": {"grains": grains, "port": port}}))?;
        perform(&desk, &[id, "test.ping"])?.ok()?;
        let heard = fs::read(desk.path(&format!("mock/{id}.heard")))?;
        Result::<_>::Ok(String::from_utf8_lossy(&heard).into_owned())
    };
    for port in [json!(22), json!("wrong")] {
        let web = heard("web", port)?;
        assert!(
            web.contains("ran-on-Debian") && web.contains("reports the grain role"),
            "{web}"
        );
        assert!(!web.contains("-secret"), "{web}");
    }
    assert!(heard("db", json!(22))?.contains("db-secret"));
    Ok(())
}

fn cannot_harm_the_controller() -> Result<()> {
    let desk = Desk::new()?;
    let escape = "\x1b]0;title\x07\x1b[2J";
    let many = [&[0xdd, 0, 0x40, 0, 0][..], &vec![0xc0; 4 << 20]].concat();
    let result = dict! { "result" => escape, "comment" => list![escape], "changes" => 1, "name" => escape, "__run_num__" => escape };
    let refused = [
        ("huge", vec![DONE, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff]),
        ("deep", raw_frame(DONE, &vec![0x91; 100_000])),
        ("many", raw_frame(DONE, &many)),
        ("backwards", frame(REPLY, 1)),
        ("shapeless", frame(QUESTION, 1)),
        ("valueless", frame(DONE, dict! {})),
    ];
    let taken = [
        (
            "loud",
            [frame(LOG, escape.repeat(4000)).repeat(100), done(escape)].concat(),
        ),
        (
            "state",
            done(dict! { format!("a_|-{escape}_|-b_|-c") => result }),
        ),
        (
            "error",
            frame(DONE, dict! { "error" => "failed", "message" => escape }),
        ),
        (
            "died",
            format!("{escape}\n@saltern-ssh ended {escape}\n").into_bytes(),
        ),
    ];
    let all = [&refused[..], &taken].concat();
    let shown = play(&desk, &all, &["*", "state.apply"])?;
    assert!(!shown.to_string().contains(['\x1b', '\x07']), "{shown:?}");
    assert!(shown.stderr.contains("loud: It logs too much") && shown.stderr.len() < 5 << 20);
    let data = play(
        &desk,
        &refused,
        &["--out=json", "--static", "*", "test.ping"],
    )?;
    for (id, _) in refused {
        assert!(
            data.value[id].to_string().contains("broke the protocol"),
            "{id}: {data}"
        );
    }
    Ok(())
}
