//! The built-in modules, compiled ahead of time.
//!
//! The build script compiles each guest under `modules/` to a component, and that to native code
//! for the target's baseline processor, so that not even a first run compiles anything.
//! `SALTERN_MODULES=file,test` at build time embeds only those.

/// A module that is part of the binary.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builtin {
    /// The name by which the policy knows it.
    pub name: &'static str,
    /// The Salt modules that its functions belong to, such as `ssh` and `ssh_auth`.
    pub namespaces: &'static [&'static str],
    /// The names of its beacons, which take none from the other modules.
    pub beacons: &'static [&'static str],
    /// `sha256:` and the hash of its component.
    pub digest: &'static str,
    /// The functions of its manifest, apart, so that a job parses only those that it calls.
    pub functions: &'static [Entry],
    /// Its native code, made with `saltern_codegen`'s settings. It starts on a page.
    pub code: &'static [u8],
    /// Its component, in gzip, for a process that cannot run that code.
    pub packed: &'static [u8],
}

/// One function of a manifest.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its full name, which a state and an execution function may share.
    pub name: &'static str,
    /// All that the manifest says of it.
    pub json: &'static str,
}

/// Bytes that start on a page of the largest size that the architecture's kernels use.
#[cfg_attr(target_arch = "x86_64", repr(C, align(4096)))]
#[cfg_attr(not(target_arch = "x86_64"), repr(C, align(65536)))]
struct Paged<T: ?Sized>(T);

macro_rules! on_a_page {
    ($file:literal) => {{
        const PAGED: &Paged<[u8]> = &Paged(*include_bytes!(concat!(env!("OUT_DIR"), "/", $file)));
        &PAGED.0
    }};
}

/// Every built-in module.
pub static ALL: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/all.rs"));

/// Whether the policy knows one of them by this name.
pub fn has(name: &str) -> bool {
    ALL.iter().any(|builtin| builtin.name == name)
}
