//! Secrets are kept with no policy, and ordinary files are left alone.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Answer, Minion, Program, Result, trials, write};

const PASSWORD: &str = "plum-Orchard-4471";

pub fn trials() -> Vec<Trial> {
    trials![
        a_password_is_neither_readable_nor_in_a_diff,
        no_part_of_a_result_or_the_log_or_the_journal_shows_one,
        a_function_shows_one_only_on_request,
        it_is_found_in_each_form,
        a_tenant_has_its_own: [Root],
        an_item_of_secrets_protects_or_warns,
        common_text_is_no_secret: [Tool("gpg")],
        libraries_and_trust_stores_are_no_keys: [Tool("openssl")],
        an_exposed_file_is_narrowed_or_warned_of: [Tool("openssl")],
        the_lines_that_check_prints_lift_each_denial,
    ]
}

fn with_password() -> Result<Minion> {
    let minion = Minion::new()?;
    minion.pillar(&format!("db: {{password: {PASSWORD}}}"))?;
    Ok(minion)
}

/// The mode of each file, as in `"a 644\n"`.
fn modes(minion: &Minion, names: &str) -> Result<String> {
    minion.sh(&format!("stat -c '%n %a' {names}"))
}

fn a_password_is_neither_readable_nor_in_a_diff() -> Result<()> {
    let minion = with_password()?;
    let sls = "
{{ pillar.root }}/conf: {file.managed: [contents: 'password = {{ pillar.db.password }}']}
{{ pillar.root }}/bare: {file.managed: [contents_pillar: 'db:password']}
{{ pillar.root }}/motd: {file.managed: [contents: 'Never share your password.']}";
    minion.apply(sls)?.ok()?;
    assert_eq!(
        modes(&minion, "conf bare motd")?,
        "conf 640\nbare 640\nmotd 644\n"
    );

    minion.pillar("db: {password: pear-Meadow-9902}")?;
    let rotated = minion.apply(sls)?.to_string();
    assert!(rotated.contains("+password = <secret>"), "{rotated}");
    assert!(
        !rotated.contains("plum") && !rotated.contains("pear"),
        "{rotated}"
    );

    minion.pillar("")?;
    let removed = minion.apply("{{ pillar.root }}/conf: {file.managed: [contents: none]}")?;
    assert!(
        removed.to_string().contains("-password = <secret>"),
        "{removed}"
    );
    Ok(())
}

fn no_part_of_a_result_or_the_log_or_the_journal_shows_one() -> Result<()> {
    let minion = with_password()?;
    minion
        .sh("echo pw=the-last-one >kv; printf '[db]\\npw = the-last-one\\n' >ini; echo {} >json")?;
    let sls = r#"
{% set password = pillar.db.password %}
"id {{ password }}": {cmd.run: [names: ['true {{ password }}', 'true https://me:in-a-url@host/']]}
output: {cmd.run: [name: 'echo $PW; echo $PW >&2; false', env: {PW: {{ password }} }]}
PGPASSWORD: {environ.setenv: [value: {{ password }}]}
grain: {grains.present: [value: {{ password }}]}
echo: {module.run: [test.echo: [{{ password }}]]}
{{ pillar.root }}/ini: {ini.options_present: [sections: {db: {pw: {{ password }} }}]}
{{ pillar.root }}/kv: {file.keyvalue: [key: pw, value: {{ password }}]}
{{ pillar.root }}/json:
  file.serialize: [serializer: json, merge_if_exists: true, dataset: {pw: {{ password }} }]"#;
    minion.file("main.sls", sls)?;
    let answer = minion.call(&["-l", "trace", "state.apply", "main"])?;
    assert_eq!(answer.states().count(), 9, "{answer}");
    assert_eq!(
        minion.sh("grep -l plum-Orchard ini json kv")?,
        "ini\njson\nkv\n"
    );
    let journal = minion.sh("cat $(find ../run -name '*.jsonl')")?;
    for text in [answer.to_string(), journal] {
        assert!(text.contains("true <secret>"), "{text}");
        for secret in ["plum", "in-a-url", "the-last-one"] {
            assert!(!text.contains(secret), "{secret}: {text}");
        }
    }
    Ok(())
}

fn a_function_shows_one_only_on_request() -> Result<()> {
    let minion = with_password()?;
    let echo = format!("echo {PASSWORD}");
    assert_eq!(minion.call(&["cmd.run", &echo])?.ok()?, "<secret>");
    assert_eq!(
        minion
            .call(&["cmd.run", &echo, "show_secrets=True"])?
            .ok()?,
        PASSWORD
    );
    assert_eq!(
        minion
            .call(&["pillar.get", "db:password", "unmask=True"])?
            .ok()?,
        PASSWORD
    );
    let with_arguments = minion.call(&["--metadata", "cmd.run", &echo])?;
    assert_eq!(with_arguments.ok()?["fun_args"], json!(["echo <secret>"]));
    assert_eq!(minion.sh("grep -rl plum ../run || true")?, "");
    Ok(())
}

fn it_is_found_in_each_form() -> Result<()> {
    let minion = Minion::new()?;
    let long = "correct horse battery staple ".repeat(4);
    let passwords = [
        r#"plum"Or\chard"#,
        "plüm-Orchard",
        "#plum'Orchard",
        "plum@Or+ch/a&rd<",
        long.trim(),
    ];
    let databases = passwords.map(|password| json!({"password": password}));
    minion.pillar(&format!("dbs: {}", json!(databases)))?;
    let answer = minion.apply(
        "
{% for db in pillar.dbs %}{% set at = pillar.root ~ '/' ~ loop.index %}
{% for format in ['json', 'yaml'] %}
{{ at }}.{{ format }}: {file.serialize: [serializer: {{ format }}, dataset: {x: {{ db.password | json }} }]}
{% endfor %}
{% for form in [db.password | urlencode, db.password | tojson, db.password | e, ('me:' ~ db.password) | base64_encode] %}
{{ at }}.{{ loop.index }}: {file.managed: [contents: {{ ('x ' ~ form) | json }}]}
{% endfor %}
{% endfor %}",
    )?;
    answer.ok()?;
    assert_eq!(answer.states().count(), 30);
    assert_eq!(minion.sh("find . -type f -perm -o=r")?, "");
    Ok(())
}

fn a_tenant_has_its_own() -> Result<()> {
    let minion = Minion::new()?;
    let root = minion.root();
    let tenant = json!({
        "file_roots": [root.join("states")],
        "pillar_roots": [root.join("pillar")],
        "functions": ["file.*"],
        "write": [root.join("site/**")],
    });
    minion.policy(&json!({"secrets": ["absent"], "tenants": {"shop": tenant}}).to_string())?;
    write(&root.join("pillar/top.sls"), "base: {'*': [shop]}")?;
    write(
        &root.join("pillar/shop.sls"),
        format!("apiToken: {PASSWORD}"),
    )?;
    let conf = root.join("site/conf");
    write(&conf, "old\n")?;
    let sls = format!(
        "{}: {{file.managed: [contents: 'x {{{{ pillar.apiToken }}}}']}}",
        conf.display()
    );
    write(&root.join("states/main.sls"), sls)?;
    let answer = minion.call(&["--tenant", "shop", "state.apply", "main"])?;
    answer.ok()?;
    assert!(
        answer.stdout.contains("+x <secret>") && !answer.stderr.contains("absent"),
        "{answer}"
    );
    assert_eq!(modes(&minion, "site/conf")?, "site/conf 640\n");
    Ok(())
}

fn an_item_of_secrets_protects_or_warns() -> Result<()> {
    let minion = Minion::new()?;
    minion.pillar("db: {login: Plum471}")?;
    for (item, mode) in [("db:login", 640), ("*:login", 640), ("db:logni", 644)] {
        minion.policy(&format!("secrets: ['{item}']"))?;
        minion.sh("rm -f conf")?;
        let answer = minion.apply(
            "{{ pillar.root }}/conf: {file.managed: [contents: 'x={{ pillar.db.login }}']}",
        )?;
        assert_eq!(modes(&minion, "conf")?, format!("conf {mode}\n"), "{item}");
        let warning = format!("test.yaml:1: '{item}' in secrets protects nothing");
        assert_eq!(answer.stderr.contains(&warning), mode == 644, "{answer}");
    }
    assert!(
        check(&minion)?["findings"][0]["problem"]
            .to_string()
            .contains("db:logni")
    );
    Ok(())
}

fn common_text_is_no_secret() -> Result<()> {
    let minion = Minion::new()?;
    let sealed = minion.sh(&format!(
        r#"mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
        gpg -q --batch --passphrase '' --quick-generate-key test@example.org future-default
        seal() {{ echo "$1: |"; printf "$2" | gpg -q --armor --encrypt --recipient test@example.org | sed 's/^/  /'; }}
        seal script '#!/bin/sh\nexport KEY={PASSWORD}\n'; seal db_host localhost; seal db_user shopkeeper"#
    ))?;
    minion.config(&format!(
        "gpg_keydir: {}",
        minion.root().join("keys").display()
    ))?;
    minion.policy("secrets: [db]")?;
    minion.pillar(
        "db: {host: db1.example.org, user: www-data, password: postgres}\ninclude: [sealed]",
    )?;
    write(
        &minion.path("pillar/sealed.sls"),
        format!("#!yaml|gpg\n{sealed}"),
    )?;
    let answer = minion.apply(
        r##"
{{ pillar.root }}/backup: {file.managed: [contents_pillar: script]}
{{ pillar.root }}/hello:
  file.managed: [mode: '0755', contents: "#!/bin/sh\nchown www-data:postgres ~shopkeeper"]
{{ pillar.root }}/hosts: {file.managed: [contents: 127.0.0.1 localhost db1.example.org]}"##,
    );
    minion.sh("gpgconf --homedir $PWD/keys --kill gpg-agent")?;
    answer?.ok()?;
    assert_eq!(
        modes(&minion, "backup hello hosts")?,
        "backup 640\nhello 755\nhosts 644\n"
    );
    Ok(())
}

fn libraries_and_trust_stores_are_no_keys() -> Result<()> {
    let minion = Minion::new()?;
    minion.sh("cd $STATES
        openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=ca -out ca.crt
        openssl pkcs12 -export -nokeys -in ca.crt -passout pass:changeit -out trust.p12
        openssl pkcs12 -export -inkey ca.key -in ca.crt -passout pass:changeit -out identity.p12
        cat /bin/true ca.key >lib.so
        chmod 644 lib.so ca.key; tar -czf app.tgz lib.so ca.key")?;
    let answer = minion.apply(
        "
{% for name in ['lib.so', 'trust.p12', 'identity.p12'] %}
{{ pillar.root }}/{{ name }}: {file.managed: [source: 'salt://{{ name }}']}
{% endfor %}
{{ pillar.root }}/app: {archive.extracted: [source: 'salt://app.tgz', enforce_toplevel: false]}",
    )?;
    answer.ok()?;
    assert_eq!(
        modes(
            &minion,
            "lib.so trust.p12 app/lib.so identity.p12 app/ca.key"
        )?,
        "lib.so 644\ntrust.p12 644\napp/lib.so 644\nidentity.p12 600\napp/ca.key 600\n"
    );
    Ok(())
}

fn an_exposed_file_is_narrowed_or_warned_of() -> Result<()> {
    let minion = with_password()?;
    minion.sh(&format!(
        "openssl genpkey -algorithm ed25519 | tee $STATES/key >key; echo x={PASSWORD} >conf; chmod 644 key conf"
    ))?;
    let sls = "
key: {file.managed: [name: {{ pillar.root }}/key, source: 'salt://key']}
conf: {file.managed: [name: {{ pillar.root }}/conf, contents: 'x={{ pillar.db.password }}', mode: '0644']}";
    minion.file("main.sls", sls)?;
    let predicted = minion.call(&["state.apply", "main", "test=True"])?;
    assert_eq!(
        predicted.state("key")?["result"],
        Value::Null,
        "{predicted}"
    );
    assert_eq!(modes(&minion, "key")?, "key 644\n");

    let answer = minion.apply(sls)?;
    answer.ok()?;
    assert_eq!(answer.state("key")?["changes"], json!({"mode": "0600"}));
    let warning = answer.state("conf")?["warnings"].to_string();
    assert!(
        warning.contains("Give it a mode such as '0640'"),
        "{answer}"
    );
    assert_eq!(modes(&minion, "key conf")?, "key 600\nconf 644\n");
    minion.apply(sls)?.unchanged()
}

fn the_lines_that_check_prints_lift_each_denial() -> Result<()> {
    let minion = with_password()?;
    minion.file("tree/a", "x {{ pillar.db.password }}")?;
    minion.file("tree/b", "y {{ pillar.db.password }}")?;
    minion.file("tree/plain", "z")?;
    let sls = "
{{ pillar.root }}/denied: {file.managed: [contents_pillar: 'db:password', mode: '0644']}
{{ pillar.root }}/new/it's narrowed: {file.managed: [contents_pillar: 'db:password', makedirs: true]}
{{ pillar.root }}/tree: {file.recurse: [source: 'salt://tree', template: jinja, file_mode: '0644']}";
    minion.file("main.sls", sls)?;
    let report = check(&minion)?;
    let names = ["denied", "new/it's narrowed", "tree/a", "tree/b"];
    assert_eq!(
        report["closed"],
        json!(names.map(|name| minion.root().join(name))),
        "{report}"
    );
    assert!(
        !report.to_string().contains("plum") && !report.to_string().contains("enforce"),
        "{report}"
    );

    minion.policy(report["policy"].as_str().unwrap_or_default())?;
    assert_eq!(check(&minion)?["findings"], json!([]));
    minion.apply(sls)?.ok()?;
    assert_eq!(minion.sh("find . -type f ! -perm 644")?, "");
    Ok(())
}

fn check(minion: &Minion) -> Result<Value> {
    let mut command = minion.program(Program::Saltern.path());
    command
        .args(["check", "main", "--out=json", "-c"])
        .arg(minion.path("conf"));
    Ok(serde_json::from_str(&Answer::of(&mut command)?.stdout)?)
}
