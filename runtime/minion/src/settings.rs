//! The places where Salt looks for a setting.

use saltern_sandbox::Data;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;

/// A place where a setting may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layer {
    Options,
    Grains,
    Pillar,
    /// The master's options, where it sends them in the pillar.
    Master,
    BuiltIn,
}

impl Layer {
    /// What a module needs to read it. The master's options lie in the pillar.
    pub(crate) fn data(self) -> Option<Data> {
        match self {
            Self::Options => Some(Data::Options),
            Self::Grains => Some(Data::Grains),
            Self::Pillar | Self::Master => Some(Data::Pillar),
            Self::BuiltIn => None,
        }
    }

    pub(crate) fn all(self, caller: &Caller) -> Dict {
        match self {
            Self::Options => caller.job.opts().clone(),
            Self::Grains => caller.facts().all(),
            Self::Pillar => caller.pillar(),
            Self::Master => caller
                .pillar()
                .get("master")
                .and_then(Value::into_dict)
                .unwrap_or_default(),
            Self::BuiltIn => dict! {
                "aliases.file" => "/etc/aliases",
                "ca.cert_base_path" => "/etc/pki",
                "hosts.file" => "/etc/hosts",
                "test.foo" => "unconfigured",
            },
        }
    }

    /// With an empty delimiter, `path` is one name.
    pub(crate) fn get(self, caller: &Caller, path: &str, delimiter: &str) -> Option<Value> {
        match self {
            Self::Grains => caller.grain(path, delimiter),
            _ => Value::from(self.all(caller)).traverse(path, delimiter),
        }
    }
}

/// A setting by its whole name, for the templates of a manifest.
pub(crate) fn setting(caller: &Caller, name: &str) -> Option<Value> {
    let layers = [Layer::Options, Layer::Grains, Layer::Pillar, Layer::BuiltIn];
    layers
        .into_iter()
        .find_map(|layer| layer.get(caller, name, ""))
}
