//! `sdb://profile/key` within a job, where a driver may be written in Python.
//!
//! Such a driver runs with its own authority, and not within its caller's: a module that reads a password
//! need not be allowed to reach the vault. So what the policy bounds is the choice of the URI.

use std::sync::OnceLock;

use parking_lot::Mutex;
use saltern_config::sdb::{self, Uri};
use saltern_policy::{Capability, Request};
use saltern_value::{Dict, MAX_DEPTH, Value, dict};

use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python::Kind;

/// The options in which a URI still waits for its driver.
#[derive(Default)]
pub(crate) struct Waiting(OnceLock<Mutex<Vec<Value>>>);

/// What a URI names.
pub(crate) struct Location<'a> {
    uri: Uri<'a>,
    profile: Value,
    driver: String,
}

impl Caller {
    /// Where `text` points, if it is a URI and there is such a profile.
    pub(crate) fn sdb_location<'a>(&self, text: &'a str) -> Option<Location<'a>> {
        let uri = Uri::parse(text)?;
        // Not `opts`, in which a template could define a profile of its own.
        let own = self.job.config.get(uri.profile).filter(Value::is_true);
        // The host itself reads what a profile of its own drivers names, so only the config has those.
        let is_sandboxed = |it: &Value| sdb::driver(it).is_some_and(|it| !sdb::is_built_in(&it));
        let profile = own.or_else(|| self.pillar().get(uri.profile).filter(is_sandboxed))?;
        Some(Location {
            driver: sdb::driver(&profile)?,
            uri,
            profile,
        })
    }

    /// The value that `text` names, or `text` if it names none.
    pub(crate) fn sdb_get(&self, text: &str) -> Result<Value> {
        match self.sdb_location(text) {
            Some(at) if sdb::is_built_in(&at.driver) => {
                self.check_profile(at.uri)?;
                sdb::get(at.uri, &at.profile).map_err(Error::Failed)
            }
            Some(at) => {
                let value = self.ask_driver(&at, "get", None)?;
                self.learn_fetched(&value, 0);
                Ok(value)
            }
            None => Ok(text.into()),
        }
    }

    /// Calls a function of a driver in Python. A `value` for it to store is a secret from now on.
    pub(crate) fn ask_driver(
        &self,
        at: &Location<'_>,
        action: &str,
        value: Option<Value>,
    ) -> Result<Value> {
        let Location { uri, driver, .. } = at;
        if sdb::is_built_in(driver) {
            return Err(Error::Failed(format!(
                "Cannot {action} {uri}: the sdb driver {driver} only reads"
            )));
        }
        self.check_profile(*uri)?;
        value.iter().for_each(|value| self.learn_fetched(value, 0));
        let author = Caller {
            call: self.call.to_author(),
            is_template: false,
            ..self.aside()
        };
        let found = author.find_plugin(Kind::Sdb, &format!("{driver}.{action}"));
        let (function, file) = found.map_err(|error| {
            Error::Failed(format!("Cannot {action} {uri}: the sdb driver's {error}"))
        })?;
        let args = Vec::from_iter([uri.key.into()].into_iter().chain(value));
        file.execute(
            &author,
            function,
            &args,
            &dict! { "profile" => &at.profile },
        )
    }

    /// A confined module may have chosen even a URI that it finds: its own files give grains.
    fn check_profile(&self, uri: Uri<'_>) -> Result<()> {
        if self.call.grant().serves_third_party() {
            (self.call).check_bounds(&Request::name(Capability::Option, uri.profile))?;
        }
        Ok(())
    }

    /// The job's options, with the value of each URI that the config has in them.
    pub(crate) fn opts(&self) -> &Dict {
        self.resolve_options(|_| true)
    }

    /// The same, where only what is at `path` will be read.
    pub(crate) fn opts_at(&self, path: &str, delimiter: &str) -> &Dict {
        let top = path.split_once(delimiter).filter(|_| !delimiter.is_empty());
        self.resolve_options(|name| *name == top.map_or(path, |(top, _)| top))
    }

    /// The operator chose these URIs, so they are fetched as the job's author. One that fails stays as it is.
    fn resolve_options(&self, is_wanted: impl Fn(&Value) -> bool) -> &Dict {
        let (job, opts) = (&self.job, self.job.opts());
        let waiting = (job.waiting.0).get_or_init(|| sdb::waiting(&job.config).into());
        // A driver may read the options, and no driver is found while the grains are made.
        if self.loading.has_grains() || self.resolves_options {
            return opts;
        }
        // A driver may call other modules, on any thread, so no lock is held while it runs.
        let wanted = Vec::from_iter(waiting.lock().iter().filter(|it| is_wanted(it)).cloned());
        for name in wanted {
            let author = Caller {
                resolves_options: true,
                ..self.as_author()
            };
            let written = job.config.get(&name.to_str()).unwrap_or_default();
            match self.exempt(|| sdb::replace(&written, &|text| author.sdb_get(text))) {
                Ok(value) => drop(opts.insert(&name, value)),
                Err(error) => tracing::error!("The option {name} keeps its URI. {error}"),
            }
            waiting.lock().retain(|other| *other != name);
        }
        opts
    }

    fn learn_fetched(&self, value: &Value, depth: usize) {
        if let Some(bytes) = value.as_bytes() {
            return self.job.machine.secrets().add(bytes);
        }
        let entries = value.as_dict().map(|dict| dict.values().collect());
        let parts = entries
            .or_else(|| value.items())
            .filter(|_| depth < MAX_DEPTH);
        for part in parts.unwrap_or_default() {
            self.learn_fetched(&part, depth + 1);
        }
    }
}
