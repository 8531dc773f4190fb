//! The places where Salt looks for a setting.

use saltern_sandbox::Data;
use saltern_value::{Dict, Value, dict};

use crate::caller::Caller;
use crate::error::Result;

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
            Self::Options => caller.opts().clone(),
            Self::Grains => caller.facts().all(),
            Self::Pillar => caller.pillar(),
            Self::Master => caller
                .pillar()
                .get("master")
                .and_then(Value::into_dict)
                .unwrap_or_default(),
            Self::BuiltIn => defaults(),
        }
    }

    /// With an empty delimiter, `path` is one name.
    pub(crate) fn get(self, caller: &Caller, path: &str, delimiter: &str) -> Option<Value> {
        match self {
            Self::Grains => caller.grain(path, delimiter),
            Self::Options => {
                Value::from(caller.opts_at(path, delimiter).clone()).traverse(path, delimiter)
            }
            _ => Value::from(self.all(caller)).traverse(path, delimiter),
        }
    }
}

impl Caller {
    /// Those of the `wanted` layers in which it may read the setting at `path`. It learns nothing of the
    /// others, not even whether they have that key. The log tells the operator.
    pub(crate) fn layers_for(
        &self,
        wanted: impl Iterator<Item = Layer>,
        path: &str,
        delimiter: &str,
    ) -> Result<Vec<Layer>> {
        let is_open =
            |layer: &Layer| (layer.data()).is_none_or(|it| self.may_read(it, path, delimiter));
        let wanted: Vec<_> = wanted.collect();
        // The places that keep it are all that a learned entry needs.
        let keepers = (wanted.iter())
            .filter(|_| self.call.grant().serves_third_party())
            .filter(|layer| layer.get(self, path, delimiter).is_some());
        let keepers: Vec<_> = keepers.filter_map(|layer| layer.data()).collect();
        let mut used = keepers.clone();
        used.retain(|data| self.may_read(*data, path, delimiter));
        if used.is_empty() {
            self.check_asking(path, delimiter)?;
        }
        (used.iter()).try_for_each(|data| self.check_data(*data, path, delimiter))?;
        if let Some(data) = keepers.first().filter(|data| !used.contains(data))
            && let Some(denial) = self.denial_of(*data, path, delimiter)
        {
            tracing::warn!("A setting was passed over: {}", denial.explanation());
        }
        Ok(wanted.into_iter().filter(is_open).collect())
    }

    /// The settings in `layers` that are `wanted` by name, and that it may read. Later layers win.
    pub(crate) fn settings_like(
        &self,
        layers: impl IntoIterator<Item = Layer>,
        glob: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Dict> {
        self.check_asking(glob, "")?;
        let found = Dict::new();
        for layer in layers {
            for (key, value) in layer
                .all(self)
                .iter()
                .filter(|(key, _)| wanted(&key.to_str()))
            {
                match layer.data() {
                    Some(data) if !self.may_read(data, &key.to_str(), "") => continue,
                    Some(data) => self.check_data(data, &key.to_str(), "")?,
                    None => {}
                }
                found.insert(key, value);
            }
        }
        Ok(found)
    }

    /// Permits asking for a setting, so that a caller with no grant is not left with a default in silence.
    /// Any of the three places will do, and `redis` will for `redis.host`.
    fn check_asking(&self, path: &str, delimiter: &str) -> Result<()> {
        let family = path.split_once('.').map(|(family, _)| family);
        let places = |path| [Data::Pillar, Data::Options, Data::Grains].map(|data| (data, path));
        let mut all = [path].into_iter().chain(family).flat_map(places);
        let granted = all.find(|(data, path)| self.may_read(*data, path, delimiter));
        let (data, path) = granted.unwrap_or((Data::Pillar, path));
        self.check_data(data, path, delimiter).map_err(|mut error| {
            let hint =
                "\nFor a setting that the minion's config keeps, use options in place of pillar.";
            error.message_mut().push_str(hint);
            error
        })
    }
}

/// What Salt's modules expect of a setting that is kept nowhere.
fn defaults() -> Dict {
    dict! {
        "aliases.file" => "/etc/aliases",
        "ca.cert_base_path" => "/etc/pki",
        "docker.compare_container_networks" => dict! {
            "static" => vec!["Aliases", "Links", "IPAMConfig"],
            "automatic" => vec!["IPAddress", "Gateway", "GlobalIPv6Address", "IPv6Gateway"],
        },
        "docker.exec_driver" => "docker-exec",
        "hosts.file" => "/etc/hosts",
        "ldap.anonymous" => true,
        "ldap.attrs" => Value::None,
        "ldap.binddn" => "",
        "ldap.bindpw" => "",
        "ldap.no_verify" => false,
        "ldap.port" => "389",
        "ldap.scope" => 2,
        "ldap.server" => "localhost",
        "ldap.tls" => false,
        "ldap.uri" => "",
        "mongo.db" => "salt",
        "mongo.password" => "",
        "mongo.port" => 27017,
        "mongo.user" => "",
        "poudriere.config" => "/usr/local/etc/poudriere.conf",
        "poudriere.config_dir" => "/usr/local/etc/poudriere.d",
        "redis.db" => "0",
        "redis.host" => "salt",
        "redis.port" => 6379,
        "solr.backup_path" => Value::None,
        "solr.baseurl" => "/solr",
        "solr.cores" => Vec::<Value>::new(),
        "solr.dih.import_options" => dict! {
            "clean" => false, "optimize" => true, "commit" => true, "verbose" => false,
        },
        "solr.host" => "localhost",
        "solr.init_script" => "/etc/rc.d/solr",
        "solr.num_backups" => 1,
        "solr.port" => "8983",
        "solr.request_timeout" => Value::None,
        "solr.type" => "master",
        "test.foo" => "unconfigured",
        "virt" => dict! { "tunnel" => false, "images" => "/srv/salt-images" },
    }
}

/// A setting by its whole name, for the templates of a manifest.
pub(crate) fn setting(caller: &Caller, name: &str) -> Option<Value> {
    let layers = [Layer::Options, Layer::Grains, Layer::Pillar, Layer::BuiltIn];
    layers
        .into_iter()
        .find_map(|layer| layer.get(caller, name, ""))
}
