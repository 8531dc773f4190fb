//! Trials that say what they need, and are skipped with the reason where it is missing.

use libtest_mimic::{Completion, Trial};

use super::{Program, Result, debian};

/// Something that not every machine has.
#[derive(Clone, Copy)]
pub enum Need {
    /// The tests run as root.
    Root,
    /// Salt 3008.
    Salt,
    /// Salt 3006, which has the modules that 3008 dropped.
    Salt3006,
    /// Throwaway Debian roots, and so root too.
    Debian,
    /// componentize-py, to build modules in Python.
    Python,
    /// The wheels of some of Salt's extensions.
    Extensions,
    /// A program on `PATH`.
    Tool(&'static str),
}

impl Need {
    /// Why this machine falls short, if it does.
    fn missing(self) -> Option<String> {
        let ensure = |present: bool, part: &str| {
            (!present).then(|| format!("needs `tools/ensure-test-tools {part}`"))
        };
        match self {
            Self::Root => (!rustix::process::geteuid().is_root()).then(|| "needs root".into()),
            Self::Salt => ensure(Program::Salt.path().exists(), "salt3008"),
            Self::Salt3006 => ensure(Program::Salt3006.path().exists(), "salt3006"),
            Self::Debian => Self::Root
                .missing()
                .or_else(|| ensure(debian::base().exists(), "debian")),
            Self::Python => ensure(super::tools().join("python/bin").exists(), "python"),
            Self::Extensions => ensure(super::tools().join("extensions").exists(), "extensions"),
            Self::Tool(name) => {
                let path = std::env::var_os("PATH").unwrap_or_default();
                let found = std::env::split_paths(&path).any(|bin| bin.join(name).exists());
                (!found).then(|| format!("needs {name} on PATH"))
            }
        }
    }
}

/// A test that is skipped where one of its needs is missing. With `CI=true` it fails instead.
pub fn trial(
    name: impl Into<String>,
    needs: &[Need],
    test: impl FnOnce() -> Result<()> + Send + 'static,
) -> Trial {
    let needs = needs.to_vec();
    Trial::ignorable_test(name, move || {
        match needs.into_iter().find_map(Need::missing) {
            None => match test() {
                Ok(()) => Ok(Completion::Completed),
                Err(error) => Err(format!("{error:#}").into()),
            },
            Some(reason) if std::env::var_os("CI").is_some_and(|ci| ci == "true") => {
                Err(format!("{reason}, and CI skips nothing").into())
            }
            Some(reason) => Ok(Completion::ignored_with(reason)),
        }
    })
}

/// The trials for functions of type `fn() -> Result<()>`, each named `module::function` and
/// followed by its needs, if any: `trials![pings, installs: [Debian], agrees: [Root, Salt]]`.
#[macro_export]
macro_rules! trials {
    ($($test:ident $(: [$($need:expr),*])?),* $(,)?) => {
        vec![$($crate::support::trial(
            concat!(module_path!(), "::", stringify!($test)).trim_start_matches("e2e::"),
            &[$($({
                use $crate::support::Need::*;
                $need
            }),*)?],
            $test,
        )),*]
    };
}
