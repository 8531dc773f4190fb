//! What a comparison with Salt cannot show: errors, limits, secrets, laziness and our additions.

use base64::prelude::{BASE64_STANDARD, Engine};
use crypto_secretbox::aead::{Aead, KeyInit, OsRng};
use parking_lot::Mutex;
use saltern_render::{
    Context, Error, ErrorKind, Files, Functions, HostError, LazyDict, Options, Renderer, Source,
    lazy,
};
use saltern_value::{Dict, Value, dict};

#[derive(Default)]
struct Host {
    secrets: Mutex<Vec<Vec<u8>>>,
}

impl Files for Host {
    fn load(&self, _: &str, name: &str) -> Result<Option<Vec<u8>>, HostError> {
        Ok(match name {
            "map.jinja" => Some("{% set port = 1 %}\n{{ prot }}".into()),
            "again" => Some("{% include 'again' %}".into()),
            _ => None,
        })
    }
}

impl Functions for Host {
    fn exists(&self, _: &str) -> bool {
        false
    }

    fn call(&self, function: &str, _: Vec<Value>, _: Dict) -> Result<Value, HostError> {
        Err(format!("{function} is denied").into())
    }

    fn decrypted(&self, secret: &[u8]) {
        self.secrets.lock().push(secret.into());
    }

    fn is_secret(&self, line: &str) -> bool {
        line.contains("hunter2")
    }
}

struct Grains;

impl LazyDict for Grains {
    fn get(&self, key: &str) -> Option<Value> {
        (key == "os").then(|| "Debian".into())
    }

    fn all(&self) -> Dict {
        panic!("all of the grains were computed")
    }
}

impl Host {
    fn render(&self, options: Options, text: &str) -> Result<Value, Error> {
        let context = Context::new(self, self);
        context
            .variables
            .update(&dict! { "grains" => lazy(Grains), "password" => "hunter2: a: b" });
        Renderer::new(options).render_data(&Source::new("init.sls", text), &context)
    }
}

fn render(text: &str) -> Result<Value, Error> {
    let mut options = Options::default();
    options.limits.steps = 300_000;
    options.limits.output = 1 << 20;
    Host::default().render(options, text)
}

fn failure(text: &str) -> String {
    render(text).expect_err(text).to_string()
}

#[test]
fn older_formulas_and_windows_files_work() {
    let text =
        "\u{feff}{% for k, v in {'a': 0600}.iteritems() %}\r\n{{ k }}: {{ v }}\r\n{% endfor %}";
    assert_eq!(render(text).unwrap(), Value::from(dict! { "a" => 600 }));
}

#[test]
fn one_grain_does_not_compute_the_rest() {
    let text = "#!jinja|text\n{{ grains.os }} {{ grains['os'] }} {{ grains.get('x', 1) }} {{ 'x' in grains }}";
    assert_eq!(render(text).unwrap(), "Debian Debian 1 False");
}

#[test]
fn an_error_follows_imports_back() {
    let expected = "Jinja variable 'prot' is undefined. Did you mean 'port'?
  at map.jinja:2:4
    | {{ prot }}
    |    ^
  imported from init.sls:2:1
    | {% import 'map.jinja' as map %}
    | ^";
    assert_eq!(failure("a: 1\n{% import 'map.jinja' as map %}"), expected);
}

#[test]
fn a_yaml_error_names_both_lines_and_no_secret() {
    let message = failure("{% set x = 1 -%}\nkey: {{ password }}");
    assert!(
        message.contains("at rendered init.sls:1:13\n  written by init.sls:2:6"),
        "{message}"
    );
    assert!(!message.contains("hunter2"), "{message}");
}

#[test]
fn refusals_say_why() {
    assert!(failure("#!mako\n").contains("is not supported"));
    assert!(failure("{{ 'ls'|which }}").contains("cmd.which is denied"));
    assert!(failure("a\n{% if 1 %}\nb").contains("never closed with 'endif'\n  at init.sls:2:1"));
}

#[test]
fn an_integer_that_is_too_large_is_an_error_and_not_another_number() {
    for expression in [
        "'yes'|md5|int(0, 16)",
        "('9' * 40)|int",
        "('9' * 40)|to_num",
        "1e40|int",
        "'%d' % 1e40",
    ] {
        assert!(
            failure(&format!("{{{{ {expression} }}}}")).contains("128 bits"),
            "{expression}"
        );
    }
}

#[test]
fn each_limit_stops_a_runaway_template() {
    let grow = |start, step| {
        format!(
            "{{% set n = namespace(x={start}) %}}{{% for i in range(999) %}}{{% set n.x = {step} %}}{{% endfor %}}"
        )
    };
    for (limit, text) in [
        (
            "calls itself",
            "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(),
        ),
        (
            "steps",
            "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}".into(),
        ),
        ("output", "{{ 'x' * 10 ** 12 }}".into()),
        ("output", grow("'x'", "n.x ~ n.x")),
        ("tuple depth", grow("()", "(n.x,)")),
        ("include_depth", "{% include 'again' %}".into()),
        ("nesting", format!("{{{{ 1{} }}}}", "+1".repeat(100_000))),
        (
            "nesting",
            format!("{{{{ {}{} }}}}", "[".repeat(100_000), "]".repeat(100_000)),
        ),
        ("nesting", "{% if 1 %}".repeat(100_000)),
    ] {
        let error = render(&text).expect_err(limit);
        assert_eq!(error.kind(), ErrorKind::Limit, "{}", error.message());
        // An unoptimized build may run out of its share of the stack first.
        assert!(
            [limit, "stack"]
                .iter()
                .any(|name| error.message().contains(name)),
            "{}",
            error.message()
        );
    }
}

#[test]
fn nacl_boxes_open_and_are_reported() {
    let (key, nonce, plain) = ([7; 32], [9; 24], &b"top secret"[..]);
    let sealed = crypto_box::SecretKey::from(key)
        .public_key()
        .seal(&mut OsRng, plain)
        .unwrap();
    let boxed = crypto_secretbox::XSalsa20Poly1305::new(&key.into())
        .encrypt(&nonce.into(), plain)
        .unwrap();
    for (kind, bytes) in [
        ("sealedbox", sealed),
        ("secretbox", [&nonce[..], &boxed].concat()),
    ] {
        let (host, text) = (
            Host::default(),
            format!("#!yaml|nacl\na: NACL[{}]", BASE64_STANDARD.encode(bytes)),
        );
        let open = |key: [u8; 32]| {
            let config = dict! { "sk" => BASE64_STANDARD.encode(key), "box_type" => kind };
            host.render(
                Options::from_opts(&dict! { "nacl.config" => config })?,
                &text,
            )
        };
        assert_eq!(
            open(key).unwrap(),
            Value::from(dict! { "a" => "top secret" })
        );
        assert_eq!(open([8; 32]).unwrap_err().kind(), ErrorKind::Decryption);
        assert_eq!(*host.secrets.lock(), [plain]);
    }
}

#[test]
fn very_deep_data_drops_without_recursion() {
    let text = "{% set n = namespace(x=0) %}{% for i in range(30000) %}{% set n.x = [{1: n.x}] %}{% endfor %}a: 1";
    assert!(render(text).is_ok());
}
