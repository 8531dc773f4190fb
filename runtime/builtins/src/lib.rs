//! The built-in modules, compiled ahead of time.
//!
//! The build script compiles each guest under `modules/` to a component, and that to native code
//! for the target's baseline processor, so that not even a first run compiles anything.
//! `SALTERN_MODULES=file,test` at build time embeds only those.

/// A module that is part of the binary.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builtin {
    /// The Salt modules that its functions belong to, such as `ssh` and `ssh_auth`.
    pub namespaces: &'static [&'static str],
    /// `sha256:` and the hash of its component.
    pub digest: &'static str,
    /// Its manifest's JSON.
    pub manifest: &'static [u8],
    /// Its native code, made with `saltern_codegen`'s settings.
    pub code: &'static [u8],
}

/// Every built-in module.
pub static ALL: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/all.rs"));
