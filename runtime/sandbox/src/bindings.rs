//! The Rust side of the WIT, as wasmtime generates it.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "module",
    imports: { default: trappable },
    trappable_error_type: { "saltern:host/types.error" => crate::host::Fault },
    with: {
        "saltern:host/content.builder": saltern_machine::Builder,
        "saltern:host/content.content": saltern_machine::Content,
        "saltern:host/net.connection": saltern_machine::net::Connection,
        "saltern:host/net.options": saltern_machine::net::Options,
        "saltern:host/regex.regex": saltern_pattern::Regex,
        "saltern:host/x509.private-key": saltern_machine::x509::PrivateKey,
    },
});

pub use saltern::host as wit;
