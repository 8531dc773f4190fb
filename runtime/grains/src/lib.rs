//! Facts about the machine, with Salt's names and values.
//!
//! [`Grains`] finds them a group at a time, when one of the group is first asked for. So a job that
//! asks for `os` makes no DNS query and starts no program. Here the host reads the machine for
//! itself: whether a module may see a grain is decided where it asks.

#![expect(
    clippy::disallowed_methods,
    reason = "grains are read from the system's files"
)]

mod groups;
mod hardware;
mod names;
pub mod network;
mod os;
mod probe;
mod process;
mod proxy;
mod system;
mod virtualization;

use std::sync::OnceLock;

use saltern_config::Config;
use saltern_formats::{text, yaml};
use saltern_value::{Dict, Value, merge};

use crate::groups::GROUPS;
pub use crate::names::fqdns;

/// The release of Salt whose behaviour Saltern has, as its major and minor number.
pub const SALT_VERSION: (u32, u32) = (3008, 4);

/// Whether `name` is a grain that is found on a machine, and not one that somebody has made up.
pub fn is_core_grain(name: &str) -> bool {
    GROUPS.iter().any(|group| group.has(name))
}

/// The grains of one job. A list or dict that it returns is an alias, as in Salt.
pub struct Grains {
    config: Config,
    /// The custom grains, the grains file and then the `grains` option, which override what is found.
    configured: Dict,
    found: [OnceLock<Dict>; GROUPS.len()],
    all: OnceLock<Dict>,
}

impl Grains {
    /// Reads the `grains` file beside the config, and nothing else yet.
    pub fn new(config: &Config) -> Self {
        Self::with_custom(config, Vec::new())
    }

    /// The same with custom grains, which override what is found and yield to what is configured.
    pub fn with_custom(config: &Config, custom: Vec<Value>) -> Self {
        let grains = Self {
            config: config.clone(),
            configured: Dict::new(),
            found: Default::default(),
            all: OnceLock::new(),
        };
        let configured = [read_file(config), config.get("grains")];
        for source in custom.iter().chain(configured.iter().flatten()) {
            if let Value::Dict(source) = source.deep_copy() {
                grains.overlay(&grains.configured, &source);
            }
        }
        grains
    }

    /// Those of another machine. None is found on this one.
    pub fn given(config: &Config, all: Dict) -> Self {
        Self {
            config: config.clone(),
            configured: Dict::new(),
            found: Default::default(),
            all: all.into(),
        }
    }

    /// One top-level grain.
    pub fn get(&self, name: &str) -> Option<Value> {
        if let Some(all) = self.all.get() {
            return all.get(name);
        }
        match self.configured.get(name) {
            Some(configured) if !self.merges_deeply() => Some(configured),
            configured => {
                let group = GROUPS.iter().position(|group| group.has(name));
                group
                    .and_then(|index| self.group(index).get(name))
                    .or(configured)
            }
        }
    }

    /// Every grain. Each call returns the same dict.
    pub fn all(&self) -> Dict {
        let gather = || {
            let found: Dict = (0..GROUPS.len())
                .flat_map(|index| self.group(index).iter())
                .collect();
            found.update(
                &self
                    .configured
                    .iter()
                    .filter(|(name, _)| !found.contains(name))
                    .collect(),
            );
            found
        };
        self.all.get_or_init(gather).clone()
    }

    /// What a group finds, with what is configured for the same names laid over it.
    fn group(&self, index: usize) -> &Dict {
        self.found[index].get_or_init(|| {
            let found = match self.config.is_proxy() {
                true => proxy::grains(&GROUPS[index], &self.config),
                false => (GROUPS[index].find)(&self.config),
            };
            let overrides = self
                .configured
                .iter()
                .filter(|(name, _)| found.contains(name));
            self.overlay(&found, &overrides.collect());
            found
        })
    }

    fn merges_deeply(&self) -> bool {
        self.config
            .get("grains_deep_merge")
            .is_some_and(|flag| flag.is_true())
    }

    fn overlay(&self, base: &Dict, over: &Dict) {
        if self.merges_deeply() {
            merge::update(base, over, false)
        } else {
            base.update(over)
        }
    }
}

fn read_file(config: &Config) -> Option<Value> {
    let path = config.grains_file();
    let bytes = std::fs::read(&path).ok()?;
    text::decode(&bytes)
        .and_then(|text| yaml::parse(&text))
        .inspect_err(|error| tracing::error!("{}: {error}", path.display()))
        .ok()
}

#[cfg(test)]
mod tests {
    use saltern_value::dict;

    use super::*;

    fn grains(file: &str, options: &str) -> Grains {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("grains"), file).unwrap();
        let options = yaml::parse(&format!("id: web01\n{options}")).unwrap();
        Grains::new(&Config::from_options(
            folder.path(),
            options.as_dict().unwrap(),
        ))
    }

    #[test]
    fn only_the_group_that_is_asked_for_is_found() {
        let grains = grains("", "");
        assert_eq!(grains.get("roles"), None);
        assert!(grains.get("os").is_some());
        assert_eq!(grains.found.iter().filter_map(OnceLock::get).count(), 1);
    }

    #[test]
    fn every_grain_is_listed_under_its_group() {
        let grains = grains("", "");
        for (index, group) in GROUPS.iter().enumerate() {
            for name in grains.group(index).keys() {
                assert!(group.has(&name.to_str()), "{name}");
            }
        }
    }

    #[test]
    fn the_config_overrides_the_file_which_overrides_the_machine() {
        let (file, options) = ("os: Mine\nsite: {a: 1}", "grains: {site: {b: 2}}");
        let shallow = grains(file, options);
        assert_eq!(shallow.get("site"), Some(dict! { "b" => 2 }.into()));
        assert_eq!(shallow.all().get("os"), Some("Mine".into()));
        let deep = grains(file, &format!("{options}\ngrains_deep_merge: true"));
        assert_eq!(deep.get("site"), Some(dict! { "a" => 1, "b" => 2 }.into()));
        assert_eq!(deep.get("os"), Some("Mine".into()));
    }
}
