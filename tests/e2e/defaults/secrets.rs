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
        only_the_low_state_has_real_values,
        it_is_found_in_each_form,
        a_tenant_has_its_own: [Root],
        an_item_of_secrets_protects_or_warns,
        common_text_is_no_secret: [Tool("gpg")],
        libraries_and_trust_stores_are_no_keys: [Tool("openssl")],
        an_exposed_file_is_narrowed_or_warned_of: [Tool("openssl")],
        the_lines_that_check_prints_lift_each_denial,
        a_mode_that_is_only_inherited_is_narrowed,
        check_lists_what_an_edit_or_a_tree_would_close,
        a_former_password_is_in_no_result,
        a_typo_in_the_pillar_shows_no_password,
        the_mine_gets_one_only_on_request,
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

fn only_the_low_state_has_real_values() -> Result<()> {
    let minion = with_password()?;
    minion.file(
        "main.sls",
        "a: {test.nop: [name: {{ pillar.db.password }}]}",
    )?;
    for (call, is_shown) in [
        (&["state.show_low_sls", "main"][..], true),
        (&["state.show_low_sls", "main", "show_secrets=False"], false),
        (&["state.show_sls", "main"], false),
    ] {
        let value = minion.call(call)?.ok()?.to_string();
        assert_eq!(value.contains(PASSWORD), is_shown, "{value}");
    }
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

fn a_mode_that_is_only_inherited_is_narrowed() -> Result<()> {
    let minion = with_password()?;
    minion.sh(&format!(
        "umask 022; mkdir tree; echo pw={PASSWORD} | tee conf log one >tree/a"
    ))?;
    let sls = "
{{ pillar.root }}/conf: {file.replace: [pattern: 'pw=.*', repl: gone]}
{{ pillar.root }}/log.1: {file.rename: [source: {{ pillar.root }}/log]}
{{ pillar.root }}/two: {file.copy: [source: {{ pillar.root }}/one]}
{{ pillar.root }}/copy: {file.copy: [source: {{ pillar.root }}/tree]}";
    minion.apply(sls)?.ok()?;
    assert_eq!(
        modes(&minion, "conf conf.bak log.1 two copy/a")?,
        "conf 644\nconf.bak 640\nlog.1 640\ntwo 640\ncopy/a 640\n"
    );
    Ok(())
}

fn check_lists_what_an_edit_or_a_tree_would_close() -> Result<()> {
    let minion = with_password()?;
    for name in ["tree/a", "tree/b"] {
        minion.file(name, "{{ pillar.db.password }}")?;
    }
    minion.file("top.sls", "base: {'*': [main]}")?;
    let sls = "
{{ pillar.root }}/ini: {ini.options_present: [sections: {db: {pw: {{ pillar.db.password }} }}]}
{{ pillar.root }}/new: {file.recurse: [source: salt://tree, template: jinja, file_mode: '0644']}";
    minion.file("main.sls", sls)?;
    let mut command = minion.program(Program::Saltern.path());
    let answer = Answer::of(
        command
            .args(["check", "--out=json", "-c"])
            .arg(minion.path("conf")),
    )?;
    let report: Value = serde_json::from_str(&answer.stdout)?;
    assert_eq!(
        report["closed"],
        json!(["ini", "new/a", "new/b"].map(|it| minion.root().join(it)))
    );
    assert!(
        answer.code == 2 && answer.stdout.contains(r#""denied""#),
        "{answer}"
    );
    Ok(())
}

fn a_former_password_is_in_no_result() -> Result<()> {
    let minion = with_password()?;
    minion.sh(r"printf '[db]\npassword = pear-Meadow-9902\n' | tee a b c >d")?;
    let sls = "
{{ pillar.root }}/a: {ini.options_absent: [sections: {db: [password]}]}
{{ pillar.root }}/b: {ini.sections_absent: [sections: [db]]}
{{ pillar.root }}/c: {file.comment: [regex: ^password]}
{{ pillar.root }}/d: {file.append: [text: more]}";
    let answer = minion.apply(sls)?;
    assert!(
        answer.code == 0 && !answer.to_string().contains("Meadow"),
        "{answer}"
    );
    Ok(())
}

fn a_typo_in_the_pillar_shows_no_password() -> Result<()> {
    let minion = Minion::new()?;
    for typo in ["@horse-battery", "'it's-battery'", "%horse-battery"] {
        minion.pillar(&format!("db:\n  password: {typo}\n"))?;
        let said = minion.apply("a: test.nop")?.to_string();
        assert!(
            said.contains("Invalid YAML") && !said.contains("battery"),
            "{said}"
        );
    }
    Ok(())
}

fn the_mine_gets_one_only_on_request() -> Result<()> {
    let minion = with_password()?;
    let send = ["mine.send", "it", "mine_function=pillar.get", "db:password"];
    let stored = || {
        Result::<_>::Ok(
            minion
                .call(&["mine.get", "*", "it", "show_secrets=True"])?
                .stdout,
        )
    };
    assert!(
        minion
            .call(&send)?
            .stderr
            .contains("pass show_secrets=True")
    );
    assert!(stored()?.contains("<secret>"));
    minion
        .call(&[&send[..], &["show_secrets=True"]].concat())?
        .ok()?;
    assert!(stored()?.contains(PASSWORD));
    Ok(())
}
