//! What a confined file needs in order to call the host's functions.

use libtest_mimic::Trial;
use serde_json::json;

use super::scene::{assert_fails, call, entry, grant, saltern, with_files};
use crate::network::serve;
use crate::support::{Minion, Result, digest, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_lookup_needs_only_its_key: [Python],
        a_request_needs_only_its_url: [Python],
        salts_own_arguments_may_be_passed_on: [Python],
        an_error_says_why_a_confined_file_is_missing: [Python],
    ]
}

const NAME: &str = "_modules/relay.py";

const RELAY: &str = r#"
def each(*calls): return [__salt__[function](*args) for function, *args in calls]
def on(function, *args, **kwargs): return __salt__[function](*args, **kwargs)
def post(name, **kwargs):
    headers = {"X-Token": __pillar__["teams"]["name"]}
    answer = __salt__["http.query"](name, method="POST", data="parcel", header_dict=headers)
    return {"name": name, "result": True, "changes": {}, "comment": answer["body"]}
"#;

fn relaying(lines: &str) -> Result<Minion> {
    let minion = with_files(&[(NAME, RELAY)])?;
    grant(&minion, NAME, RELAY, lines).map(|()| minion)
}

fn a_lookup_needs_only_its_key() -> Result<()> {
    let minion = relaying("pillar: [teams, mongo], options: ['redis.*'], functions: [pillar.*]")?;
    minion.config("{redis.host: cache, ldap.server: dir}")?;
    minion.pillar("teams: {url: here}\npayroll: {url: there}\nmongo.db: books")?;
    let (teams, host) = (json!({"url": "here"}), json!({"redis.host": "cache"}));
    let rows = [
        ("config.get, 'teams:url'", json!("here")),
        ("config.merge, teams", teams.clone()),
        ("config.option, redis.host", json!("cache")),
        ("config.option, redis.db", json!("0")),
        ("config.option, mongo.port", json!(27017)),
        ("config.dot_vals, redis", host),
        ("pillar.items, teams", json!({"teams": teams})),
        ("pillar.raw, teams", teams),
    ];
    let (calls, expected): (String, Vec<_>) = (rows.into_iter())
        .map(|(call, value)| (format!(" \"[{call}]\""), value))
        .unzip();
    assert_eq!(
        *call(&minion, &format!("relay.each{calls}"))?.ok()?,
        json!(expected)
    );
    let like = call(&minion, "relay.on config.option 'redis.*' wildcard=True")?;
    assert_eq!(
        *like.ok()?,
        json!({"redis.db": "0", "redis.host": "cache", "redis.port": 6379})
    );

    for line in [
        "config.get payroll:url",
        "config.merge payroll",
        "config.option ldap.server",
        "config.option '*' wildcard=True",
        "config.dot_vals ldap",
        "pillar.items",
        "pillar.items payroll",
        "pillar.raw",
        "pillar.raw 0",
        "pillar.raw payroll",
    ] {
        assert_fails(
            &call(&minion, &format!("relay.on {line}"))?,
            &["Denied by policy"],
        );
    }

    let passed_over = call(&minion, "relay.on config.option mongo.db")?;
    assert_eq!(passed_over.ok()?, "salt");
    assert!(
        passed_over
            .stderr
            .contains("pillar: [teams, mongo, mongo.db]"),
        "{passed_over}"
    );

    // A job is learned only from its journal, which it has once it is denied something.
    minion.policy("enforce: false")?;
    call(
        &minion,
        "relay.each '[config.get, teams]' '[config.option, redis.host]'",
    )?
    .ok()?;
    let learned = saltern(&minion, &["policy", "learn", "last"])?.stdout;
    let lists = "    pillar:\n      - teams\n    options:\n      - redis.host";
    assert!(
        learned
            .trim_end()
            .ends_with(&format!("{}\n{lists}", digest(RELAY))),
        "{learned}"
    );
    Ok(())
}

fn a_request_needs_only_its_url() -> Result<()> {
    const STATE: &str = "_states/relay.py";
    let minion = with_files(&[(STATE, RELAY)])?;
    minion.pillar("teams: {name: orchard}\npayroll: there")?;
    let url = format!("http://127.0.0.1:{}/echo", serve("one", "127.0.0.1:0")?);
    let allow = |key: &str| {
        let lines = format!("functions: [http.query], pillar: [teams], {key}: ['{url}']");
        grant(&minion, STATE, RELAY, &lines)
    };
    let post = |more: &str| call(&minion, &format!("state.single relay.post {url}{more}"));
    allow("send")?;
    let sent = post("")?.ok()?.to_string();
    assert!(
        sent.contains("x-token: orchard") && sent.contains("parcel"),
        "{sent}"
    );
    assert_fails(&post("/other")?, &["Denied by policy", ".send: ["]);
    assert_fails(
        &post(" test=True")?,
        &[&format!("{STATE}.probes: ['{url}']")],
    );
    allow("probes")?;
    post(" test=True")?.ok().map(drop)
}

fn salts_own_arguments_may_be_passed_on() -> Result<()> {
    let minion =
        relaying("functions: [test.echo, file.file_exists], read: [/etc/passwd], grains: [id]")?;
    assert_eq!(call(&minion, "relay.on test.echo a")?.ok()?, "a");
    assert_eq!(call(&minion, "relay.on grains.get id")?.ok()?, "web01");
    assert_eq!(
        call(&minion, "relay.on file.file_exists /etc/passwd")?.ok()?,
        true
    );
    assert_fails(
        &call(&minion, "relay.on grains.get id defualt=1")?,
        &["'defualt' is an invalid"],
    );
    Ok(())
}

fn an_error_says_why_a_confined_file_is_missing() -> Result<()> {
    const SHOP: &str = "def port(): return 2";
    let broken = ("_modules/broken.py", "import nosuchlib\ndef go(): pass");
    let minion = with_files(&[(NAME, RELAY), ("_modules/shop.py", SHOP), broken])?;
    let relay = entry(NAME, RELAY, "functions: [broken.go]");
    let shop = entry("_modules/shop.py", "def port(): return 1", "");
    minion.policy(&format!("modules: {{{relay}, {shop}}}"))?;
    assert_fails(&call(&minion, "relay.on broken.go")?, &["nosuchlib"]);
    let edited = minion.apply("a: {test.nop: [name: 'port {{ salt['shop.port']() }}']}")?;
    assert_fails(&edited, &["names another digest", &digest(SHOP)]);
    Ok(())
}
