//! Any text, as a template that can import itself and reach nothing else.
#![no_main]

use saltern_render::{Context, Files, Functions, HostError, Options, Renderer, Source};
use saltern_value::{Dict, Value, dict, list};

struct Itself<'a>(&'a str);

impl Files for Itself<'_> {
    fn load(&self, _: &str, name: &str) -> Result<Option<Vec<u8>>, HostError> {
        Ok(match name {
            "itself" => Some(self.0.into()),
            _ if name.starts_with("lib/") => {
                Some("{% set a = [1] %}{% macro m(x) %}{{ x }}{% endmacro %}b: 1".into())
            }
            _ => None,
        })
    }
}

impl Functions for Itself<'_> {
    fn exists(&self, _: &str) -> bool {
        true
    }

    fn call(&self, _: &str, arguments: Vec<Value>, _: Dict) -> Result<Value, HostError> {
        Ok(arguments.into_iter().next().ok_or("no argument")?)
    }

    fn decrypted(&self, _: &[u8]) {}
}

/// Variables named by one letter each, so that a change of one byte tries another.
fn awkward_values() -> Dict {
    let values = list![
        0,
        1,
        -1,
        70_000,
        i64::MIN,
        u64::MAX,
        i128::MAX,
        i128::MIN,
        0.5,
        -1e308,
        f64::NAN,
        f64::INFINITY,
        "",
        "a",
        "é 東\n\tß,%s{}",
        "10.0.0.1/0",
        "::1/128",
        &b"\xff"[..],
        Value::None,
        true,
        list![],
        list![2, f64::NAN, 1],
        list!["a", list![1, 2]],
        Dict::new(),
        dict! { "a" => dict! { "b" => 1 }, 1 => "é" },
        list![dict! { "a" => 1 }]
    ];
    ('a'..='z').map(String::from).zip(values.iter()).collect()
}

libfuzzer_sys::fuzz_target!(init: saltern_pattern::set_backtrack_limit(10_000), |text: &str| {
    let mut options = Options::default();
    options.limits.steps = 10_000;
    options.limits.output = 1 << 16;
    let itself = Itself(text);
    let mut context = Context::new(&itself, &itself);
    context.variables = awkward_values();
    let source = Source::new("fuzz.sls", text);
    if let Err(error) = Renderer::new(options).render_text(&source, &context) {
        drop(error.to_string());
    }
});
