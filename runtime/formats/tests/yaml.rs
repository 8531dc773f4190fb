//! YAML and JSON through the public API. The expected texts are what Salt 3008 gives.

use saltern_formats::json;
use saltern_formats::yaml::{self, DumpOptions, Limits, ParseOptions};

fn repr(text: &str) -> String {
    yaml::parse(text).unwrap().repr().to_string()
}

fn error(text: &str) -> String {
    yaml::parse(text).unwrap_err().to_string()
}

#[test]
fn scalars_follow_salts_rules() {
    assert_eq!(
        repr(
            "[0644, -010, 0899, 0o644, 0x1f, 1_000, 22:22, 1.10, 1e3, 1.0e+3, y, Off, ~, None, 2020-01-02]"
        ),
        "[644, -8, '0899', '0o644', 31, 1000, 1342, 1.1, '1e3', 1000.0, 'y', False, None, 'None', '2020-01-02']"
    );
    assert_eq!(
        repr("[!!str 1, !!float 1, !!binary /w, '1']"),
        r"['1', 1.0, b'\xff', '1']"
    );
}

#[test]
fn a_merge_key_may_be_overridden_but_no_other() {
    assert_eq!(
        repr("- &a {x: 1, y: 2}\n- {x: 3, <<: *a}"),
        "[{'x': 1, 'y': 2}, {'y': 2, 'x': 3}]"
    );
    assert_eq!(
        error("a: 1\nb: 2\na: 3"),
        "line 3, column 1: found conflicting ID 'a' (first used at line 1, column 1)"
    );
}

#[test]
fn a_block_scalar_may_end_the_text() {
    for (text, expected) in [
        ("|\n  a", "'a'"),
        ("|\n  a\n", r"'a\n'"),
        ("|\n  a\n  ", r"'a\n'"),
        ("|\n  a\n   ", r"'a\n '"),
        ("|+\n  a\n  ", r"'a\n'"),
        (">\n  a\n  b", "'a b'"),
        ("|\n  a\n# end", r"'a\n'"),
    ] {
        assert_eq!(repr(text), expected, "{text:?}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    assert!(error("a:\n\tb: 1").starts_with("line 2, column 1: a tab is used as indentation"));
    assert!(error("a: 1\nb: *.log").contains("starts with * or & in quotes"));
    assert!(error("a: \x1b").starts_with("line 1, column 4: the control character U+001B"));
    assert!(error("a:\n  b:\u{a0}1\n  c: 2").contains("no-break space"));
    assert!(error("a: {{ b }}").contains("Jinja"));
    assert!(error("a: 1\n---\nb: 2").starts_with("line 2, column 1: a second YAML document"));
    assert!(error("[!important, a]").contains("this tag is not known"));
    assert!(!error("password: !hunter2").contains("hunter2"));
}

#[test]
fn a_comma_may_follow_a_tag() {
    let text = "[é, 'hi!, you', !!str, a!, !<tag:yaml.org,2002:str>,b] # no!, no";
    let plain = "[é, 'hi!, you', '', 'a!', '', b]";
    assert_eq!(yaml::parse(text).unwrap(), yaml::parse(plain).unwrap());
    assert_eq!(
        repr("a: hi!:,you\nb: [a!<,!!str,c]"),
        "{'a': 'hi!:,you', 'b': ['a!<', '', 'c']}"
    );
    // A panic of the parser would be caught, and give no such cause.
    assert!(error("[!!str,% a]").contains("cannot start any token"));
}

#[test]
fn limits_stop_bombs() {
    assert!(error(&"[".repeat(100_000)).contains("limit of 128 levels"));
    let chain = |count, items: fn(usize) -> String| {
        let links = (0..count).map(|n| format!("- &a{} [{}]\n", n + 1, items(n)));
        format!("- &a0 x\n{}", links.collect::<String>())
    };
    assert!(error(&chain(200, |n| format!("*a{n}"))).contains("limit of 128 levels"));
    assert!(error(&chain(60, |n| format!("*a{n}, *a{n}"))).contains("aliases expand beyond"));
    let mut limits = Limits::default();
    limits.size = 3;
    assert!(yaml::parse_with("abc", &ParseOptions::default().limits(limits)).is_ok());
    assert!(yaml::parse_with("abcd", &ParseOptions::default().limits(limits)).is_err());
}

#[test]
fn lines_follow_key_paths() {
    let (_, lines) = yaml::parse_with_lines(
        "a: 1\nb:\n  - x\n  - y:\n      z: 1\n",
        &ParseOptions::default(),
    )
    .unwrap();
    assert_eq!(lines.find(["b", "1", "y", "z"]), 5);
    assert_eq!(lines.find(["b", "missing"]), 2);
}

#[test]
fn only_ordered_documents_keep_their_order_and_anchors() {
    let text = "{z: &l ['1', é, 1.0e+20], a: *l}";
    let flow = DumpOptions::default().flow_style(true);
    let plain = yaml::parse(text).unwrap();
    let ordered = yaml::parse_with(text, &ParseOptions::default().ordered(true)).unwrap();
    assert_eq!(
        yaml::dump_trimmed(&plain, &flow).unwrap(),
        "{a: ['1', é, 1.0e+20], z: ['1', é, 1.0e+20]}"
    );
    assert_eq!(
        yaml::dump_trimmed(&ordered, &flow).unwrap(),
        "{z: &id001 ['1', é, 1.0e+20], a: *id001}"
    );
    assert_eq!(
        yaml::dump(&ordered, &DumpOptions::serializer()).unwrap(),
        "a: &id001 ['1', \"\\xE9\", 1.0e+20]\nz: *id001\n"
    );
}

#[test]
fn json_is_pythons() {
    let text = r#"{"b": [1.0, -Infinity, 18446744073709551616, {}], "a": "\ud834\udd1e\n"}"#;
    let value = json::parse(text).unwrap();
    assert_eq!(
        json::dump(&value, &json::DumpOptions::default()).unwrap(),
        text
    );
    let pretty = json::DumpOptions::default()
        .indent(1)
        .sort_keys(true)
        .ensure_ascii(false);
    assert_eq!(
        json::dump(&value, &pretty).unwrap(),
        "{\n \"a\": \"𝄞\\n\",\n \"b\": [\n  1.0,\n  -Infinity,\n  18446744073709551616,\n  {}\n ]\n}"
    );
    for bad in [
        "",
        "[1,]",
        "01",
        "{1: 2}",
        "\"\\ud834\"",
        "\"\n\"",
        &"[".repeat(100_000),
    ] {
        assert!(json::parse(bad).is_err(), "{bad:.20}");
    }
}
