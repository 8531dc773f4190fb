//! Any bytes, as a module's manifest. Each of its functions is bound to arguments, and asks.
#![no_main]

use std::sync::Arc;

use saltern_fuzz::ask_for_everything;
use saltern_policy::{Grant, Manifest, Module, NoLookups, Origin};
use saltern_value::dict;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let manifest = match Manifest::parse(bytes) {
        Ok(manifest) => manifest,
        Err(error) => return drop(error.to_string()),
    };
    let author = Grant::author(Arc::default(), None).unwrap();
    let module = Arc::new(Module {
        name: manifest.name,
        digest: String::new(),
        origin: Origin::BuiltIn,
    });
    for function in &manifest.functions {
        // The manifest's own texts serve as arguments, so that the fuzzer varies those too.
        let named = dict! { "name" => function.doc.as_str() };
        if let Ok(arguments) = function.match_arguments(&[], &named) {
            let grant = author.narrow(module.clone(), function, &arguments.values, &NoLookups);
            ask_for_everything(&grant);
        }
    }
});
