//! Reading manifests, matching arguments and binding templates.

use saltern_policy::{Manifest, Origin};
use saltern_value::Value;
use serde_json::json;

use crate::{author, call, decides, manifest_json, map};

#[test]
fn templates_bind_to_their_arguments_and_no_further() {
    #[track_caller]
    fn binds(can: &str, on: &[&str], arguments: &str, allowed: &[&str], denied: &[&str]) {
        let grant = call(
            &author("{}", None),
            Origin::BuiltIn,
            json!([{"can": can, "on": on}]),
            arguments,
        );
        decides(&grant, allowed, denied);
    }
    binds(
        "write",
        &["{name}"],
        "name: /a//b/",
        &["write /a/b", "read /a/b", "stat /a"],
        &["write /a/b/c", "read /a", "read-key /a/b", "chown /a/b"],
    );
    binds(
        "write",
        &["{name}"],
        "name: /a/*",
        &["write /a/*"],
        &["write /a/b"],
    );
    binds(
        "write",
        &["{name}/**"],
        "name: /a",
        &["write /a", "write /a/b/c"],
        &["write /ab", "write /a/../b"],
    );
    binds("write", &["{name}/**"], "name: ''", &[], &["write /a"]);
    binds("write", &["{name}/**"], "other: 1", &[], &["write /None"]);
    binds(
        "write",
        &["{name}{backup}"],
        "{name: /a, backup: .bak}",
        &["write /a.bak"],
        &["write /a"],
    );
    binds(
        "write",
        &["/d/{name}"],
        "name: ../etc",
        &[],
        &["write /etc", "stat /d"],
    );
    binds(
        "write",
        &["/d/e/.{name}/**"],
        "name: .",
        &[],
        &["write /d/x", "stat /d"],
    );
    binds(
        "write",
        &["/d/*.list"],
        "{}",
        &["write /d/a.list"],
        &["write /d/e/a.list", "write /d/a.listx"],
    );
    binds(
        "write",
        &["{user|home}/{config}"],
        "user: ann",
        &["write /home/ann/.ssh/keys"],
        &["write /home/me/.ssh/keys"],
    );
    binds(
        "write",
        &["{config|of:user}"],
        "user: [ann, bob]",
        &["write /home/ann/.ssh/keys", "write /home/bob/.ssh/keys"],
        &["write /home/me/.ssh/keys"],
    );
    binds(
        "write",
        &["{config|of:user}"],
        "{user: ann, config: '/keys/%u%%'}",
        &["write /keys/ann%"],
        &["write /keys/bob%", "write /home/ann/keys/ann%"],
    );
    binds(
        "write",
        &["{config|of:user}", "{all|of:user}"],
        "all: /keys",
        &["write /keys"],
        &["write /home/me/.ssh/keys"],
    );
    binds(
        "write",
        &["{$hosts.file}", "{$unset}"],
        "unset: /a",
        &["write /etc/hosts"],
        &["write /a"],
    );
    binds(
        "read",
        &["{name|dirname}", "{user|home}"],
        "name: /a/b",
        &["read /a", "read /home/me"],
        &["read /a/b"],
    );
    binds(
        "read",
        &["{list[].cert}"],
        "list: [{cert: /a}, {key: /b}]",
        &["read /a"],
        &["read /b"],
    );
    binds(
        "use-key",
        &["{p|policy:key}"],
        "p: web",
        &["use-key /pki/web/key"],
        &["read /pki/web/key"],
    );
    binds(
        "install",
        &["{pkgs[]}"],
        "pkgs: [vim, {curl: '8'}]",
        &["install vim", "install curl"],
        &["install 8", "uninstall vim"],
    );
    binds(
        "source",
        &["{all[]=}"],
        "all: [{a: 'salt://a'}]",
        &["source salt://a"],
        &["source a"],
    );
    binds(
        "source",
        &["{url}/**"],
        "url: salt://d/?saltenv=x",
        &["source salt://d/a?saltenv=x"],
        &[
            "source salt://e",
            "source salt://d/../e",
            "source salt://d/%2e%2e/e",
        ],
    );
    binds(
        "source",
        &["https://*.example/**"],
        "{}",
        &["source https://a.example/b"],
        &[
            "source https://a.test/.example/",
            "source https://a.test#.example/",
        ],
    );
    binds(
        "pillar",
        &["{key}"],
        "key: a:b",
        &["pillar a:b", "pillar a:b:c"],
        &["pillar a", "pillar a:bc", "pillar"],
    );
    binds(
        "probe",
        &["git", "[-q]", "log", "*"],
        "{}",
        &["probe git log x", "probe git -q log x", "change git log x"],
        &[
            "probe git log --output=x",
            "probe git log",
            "change git push x",
        ],
    );
    binds(
        "change",
        &["pip", "{pkgs[]}", "--", "**"],
        "pkgs: [a, b]",
        &["change pip b a --", "change pip a -- -x y"],
        &["change pip --", "change pip c --", "probe pip a --"],
    );
}

#[test]
fn a_need_counts_only_when_its_argument_is_true() {
    let needs = || json!([{"can": "parents", "on": ["/a/b"], "when": "makedirs"}]);
    let grant = |arguments| call(&author("{}", None), Origin::BuiltIn, needs(), arguments);
    decides(&grant("makedirs: true"), &["parents /a/b"], &[]);
    for arguments in ["makedirs: false", "makedirs: ''", "{}"] {
        decides(&grant(arguments), &[], &["parents /a/b"]);
    }
}

#[test]
fn arguments_match_parameters_as_in_python() {
    let plain = json!([{"name": "name", "required": true}, {"name": "user", "aliases": ["runas"], "default": "root"}]);
    let open = json!([{"name": "name"}, {"name": "args", "kind": "variadic"}, {"name": "user"}, {"name": "kwargs", "kind": "rest"}]);
    let cases = [
        (
            &plain,
            1,
            "{runas: x, mdoe: 1}",
            r#"{'name': 0, 'user': 'x'} ["mdoe"]"#,
        ),
        (&plain, 0, "{name: a}", "{'name': 'a'} []"),
        (
            &plain,
            3,
            "{}",
            "demo.run takes at most 2 positional arguments, and was given 3",
        ),
        (
            &plain,
            2,
            "{runas: x}",
            "demo.run got multiple values for argument 'user'",
        ),
        (
            &plain,
            1,
            "{user: x, runas: x}",
            "{'name': 0, 'user': 'x'} []",
        ),
        (
            &plain,
            1,
            "{user: x, runas: y}",
            "demo.run got multiple values for argument 'user'",
        ),
        (
            &plain,
            0,
            "{}",
            "demo.run is missing the required argument 'name'",
        ),
        (
            &open,
            3,
            "{user: x, args: 1}",
            "{'name': 0, 'args': [1, 2], 'user': 'x', 'kwargs': {'args': 1}} []",
        ),
    ];
    for (params, count, named, expected) in cases {
        let manifest = Manifest::parse(&manifest_json(params.clone(), json!([]))).unwrap();
        let positional: Vec<_> = (0..count).map(Value::Int).collect();
        let matched = manifest.functions[0].match_arguments(&positional, &map(named));
        let shown = matched.map_or_else(
            |error| error.to_string(),
            |matched| format!("{} {:?}", Value::from(matched.values), matched.stray),
        );
        assert_eq!(shown, expected);
    }
}

#[test]
fn a_wrong_manifest_says_why() {
    let cases = [
        (
            json!({"can": "write", "on": ["{nmae}"]}),
            "names nmae, which is not one of its parameters",
        ),
        (
            json!({"can": "write", "on": ["/a"], "when": "x"}),
            "names x",
        ),
        (json!({"can": "write", "on": ["{name"]}), "never closed"),
        (
            json!({"can": "write", "on": ["{name|upper}"]}),
            "the filter upper",
        ),
        (json!({"can": "write", "on": ["etc"]}), "must start with /"),
        (
            json!({"can": "write", "on": ["/**/a"]}),
            "** before its end",
        ),
        (json!({"can": "write"}), "needs its objects"),
        (json!({"can": "render", "on": ["a"]}), "takes no object"),
        (json!({"can": "fly"}), "unknown variant `fly`"),
        (json!({"can": "render", "if": "a"}), "unknown field `if`"),
    ];
    for (need, expected) in cases {
        let error =
            Manifest::parse(&manifest_json(json!([{"name": "name"}]), json!([need]))).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert!(
        Manifest::parse(br#"{"format": 2, "new": 1}"#)
            .unwrap_err()
            .to_string()
            .contains("has format 2")
    );
}
