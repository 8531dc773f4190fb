//! Patterns mean what they mean in Python. Each expected text is Python 3.11's.

use saltern_pattern::{Error, Regex, escape, fnmatch};

fn sub(pattern: &str, template: &str, text: &str) -> Result<String, Error> {
    Regex::new(pattern)?.sub(template, text, 0)
}

#[test]
fn each_construct_matches_the_same_text() {
    for (pattern, text, expected) in [
        (r"$", "a\nb\n", "a\nb<>\n<>"),
        (r"(?m)^.*$", "a\nb\n", "<a>\n<b>\n<>"),
        (r"b\Z", "b\n", "b\n"),
        (r"a{,2}", "aaa", "<aa><a><>"),
        (r"a{x}|{}", "a{x}{}", "<a{x}><{}>"),
        (r"[[:alpha:]]", "b a]", "b <a]>"),
        (r"[]a&&~~-]+", "]&~-b", "<]&~->b"),
        (r"\<a\>", "<a> a", "<<a>> a"),
        ("(?xi) a [ ] \\# # note\n b", "A #B", "<A #B>"),
        (r"(?i:a)b(?s:.)", "Ab\nAB\n", "<Ab\n>AB\n"),
        (r"x*", "axb", "<>a<x><>b<>"),
        (r"|a", "a", "<><a><>"),
        (r"\w+\b", "día ٣", "<día> <٣>"),
        (r"(?a)\b\w+", "día", "<d>í<a>"),
        (r"[^\W\d]+", "a1_é", "<a>1<_é>"),
        (r#"(?P<q>['"]).*?(?P=q)"#, r#"'a"b'"#, r#"<'a"b'>"#),
        (r"(a)?(?(1)b|c)", "ab c b", "<ab> <c> b"),
        (r"(a)\1\060(?#x)\x21", "aa0!", "<aa0!>"),
        (r"(?<![a])b++", "ab cbb", "ab c<bb>"),
        (r"", "é", "<>é<>"),
    ] {
        assert_eq!(
            sub(pattern, r"<\g<0>>", text).as_deref(),
            Ok(expected),
            "{pattern}"
        );
    }
}

#[test]
fn what_python_refuses_is_refused() {
    for pattern in [
        "(", ")", "[a", "*a", "a**", r"\h", r"\1", "a(?i)", "[z-a]", "a{2,1}", "(?<n>a)", "\\",
    ] {
        assert!(
            matches!(Regex::new(pattern), Err(Error::Pattern(_))),
            "{pattern}"
        );
    }
    assert!(Regex::new(&format!("{}{}", "(".repeat(50_000), ")".repeat(50_000))).is_err());
    for template in [r"\2", r"\g<x>", r"\d", "\\"] {
        assert!(
            matches!(sub("(a)", template, "b"), Err(Error::Template(_))),
            "{template}"
        );
    }
}

#[test]
fn templates_anchors_and_splits() {
    assert_eq!(
        sub("(?P<x>a)(b)?", r"\g<x>\2\n\\\.$1\101", "a").unwrap(),
        "a\n\\\\.$1A"
    );
    let regex = Regex::new("a|(ab)").unwrap();
    assert_eq!(regex.fullmatch("ab").unwrap().unwrap().group(1), Some("ab"));
    assert!(regex.match_start("ba").unwrap().is_none());
    assert_eq!(
        regex.split("1a2a3", 1).unwrap(),
        [Some("1"), None, Some("2a3")]
    );
    assert_eq!(escape("a.b-c/é "), r"a\.b\-c/é\ ");
}

#[test]
fn bytes_that_are_not_utf8_are_kept() {
    let regex = Regex::new("(?m)^(d.a)=.*$").unwrap();
    let replaced = regex
        .sub_bytes(r"\1=3", b"# men\xfa\nd\xeda=1\n", 0)
        .unwrap();
    assert_eq!(replaced, (b"# men\xfa\nd\xeda=3\n".to_vec(), 1));
}

#[test]
fn runaway_backtracking_is_stopped() {
    assert_eq!(
        sub(r"(a|aa)+\1(?=b)c", "", &("a".repeat(80) + "bc")),
        Err(Error::Backtracking)
    );
}

#[test]
fn globs() {
    for (name, pattern, expected) in [
        ("a/.b", "*", true),
        ("abcbd", "a*b?", true),
        ("é", "?", true),
        ("a", "a?", false),
        ("b", "[!a-c]", false),
        ("]", "[]-]", true),
        ("-", "[a-]", true),
        ("[a", "[a", true),
        ("b", "[^a]", false),
        (r"\a", r"\*", true),
        ("", "**", true),
    ] {
        assert_eq!(fnmatch(name, pattern), expected, "{name} {pattern}");
    }
}
