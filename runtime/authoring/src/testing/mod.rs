//! A module's own tests, run in the real sandbox under the grant that installing it would write.

mod answers;
mod case;
mod scratch;
mod trial;

use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::{Result, ensure};
use saltern_minion::install::grant_text;
use saltern_minion::{Config, Minion, ModuleFile, Policy};

use self::answers::Story;
use self::trial::Trial;
use crate::{Project, describe, files};

/// How one case, or the check of the manifest, came out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// What was tested.
    pub title: String,
    /// What is wrong, if anything.
    pub fault: Option<String>,
}

impl Project {
    /// Runs the cases in `tests/` against `module`, and reports each as it ends. With `only`, it runs
    /// those whose titles have that text.
    ///
    /// Unless the process is root's, it must have one thread, and is left in a user namespace.
    pub fn test(
        &self,
        module: &ModuleFile,
        only: Option<&str>,
        mut report: impl FnMut(Verdict),
    ) -> Result<()> {
        let manifest = module.manifest();
        let mut cases = case::read_all(self.folder(), manifest)?;
        if let Some(text) = only {
            cases.retain(|(title, ..)| title.contains(text));
            ensure!(!cases.is_empty(), "no case has {text:?} in its title");
        }
        scratch::become_root()?;

        let grant = grant_text(module, None)? + "    replaces_builtin: true\n";
        let policy = Policy::parse([(Path::new("the grant"), grant.as_bytes())])?;
        let config = Config::from_options(Path::new(scratch::OWN), &trial::options());
        let minion = &Minion::with_policy(config, policy);
        minion.add_module(module.clone());

        let mut unused = Vec::new();
        for function in &manifest.functions {
            unused.extend(function.asks().map(|ask| (function, ask)));
        }
        let mut has_failed = false;
        for (title, function, case) in cases {
            let (uses, used) = mpsc::channel();
            let trial = Trial {
                minion,
                function,
                case: &case,
                uses,
                story: Arc::new(Story::new(&case.answers)),
            };
            let outcome = scratch::within(|| trial.run())?;
            for (capability, object) in used.try_iter() {
                // The case's own call of the function is no use of the module's.
                unused.retain(|(own, ask)| {
                    !std::ptr::eq(*own, function)
                        || object == function.name
                        || !ask.is_used_by(capability, &object)
                });
            }
            has_failed |= outcome.is_err();
            let fault = outcome
                .err()
                .map(|error| self.with_source(format!("{error:#}")));
            report(Verdict { title, fault });
        }
        // A case that stopped early, or did not run, says nothing of what the module needs.
        if !has_failed && only.is_none() {
            let lines: Vec<_> = (unused.iter())
                .map(|(function, ask)| {
                    let (who, what) = (describe::title(function), describe::words(function, ask));
                    format!("{who} may {what}, and in no case does. Drop the need, or add a case")
                })
                .collect();
            report(Verdict {
                title: "the manifest asks for nothing unused".into(),
                fault: (!lines.is_empty()).then(|| lines.join("\n")),
            });
        }
        Ok(())
    }

    /// Adds the line of the project's source at which `message` says that the module panicked.
    fn with_source(&self, message: String) -> String {
        let quote = || {
            let (_, place) = message.split_once("panicked at ")?;
            let mut parts = place.split(':');
            let (file, number) = (parts.next()?, parts.next()?.parse::<usize>().ok()?);
            let path = self.folder().join(file).canonicalize().ok()?;
            let source =
                files::read_text(Some(&path).filter(|it| it.starts_with(self.folder()))?).ok()?;
            let line = source.lines().nth(number.checked_sub(1)?)?;
            Some(format!("{message}\n{number} | {}", line.trim()))
        };
        quote().unwrap_or(message)
    }
}
