//! A loaded configuration.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use saltern_pattern::is_glob;
use saltern_value::{Dict, Value};

use crate::files::{Reader, read_map};
use crate::{Drift, Error, Limits, Warning, drift, id, known, limits, paths, proxy, sdb};

/// The options that `root_dir` is put in front of.
const UNDER_ROOT: [&str; 6] = [
    "pki_dir",
    "cachedir",
    "sock_dir",
    "extension_modules",
    "pidfile",
    "log_file",
];

/// The folders of each environment, in the order of the configuration.
pub type Roots = Vec<(String, Vec<PathBuf>)>;

/// A minion's options.
#[derive(Clone, Debug)]
pub struct Config {
    /// What was set or derived. Defaults are looked up as they are needed.
    pub(crate) set: Dict,
    file: PathBuf,
    root_dir: PathBuf,
    limits: Limits,
    warnings: Vec<Warning>,
    id: OnceLock<String>,
    all: OnceLock<Dict>,
}

impl Config {
    /// Reads `minion` in `folder`, or where Salt would look without `-c`, and lays `overrides` from
    /// the command line over it. A missing file is an empty one.
    pub fn load(folder: Option<&Path>, overrides: &Dict) -> Result<Self, Error> {
        let file = paths::config_file(folder);
        let mut reader = Reader::default();
        let set = match folder {
            Some(_) => reader.read_all(&file)?,
            None => reader.read_usual(&file)?,
        };
        Self::settle(set, overrides, file, reader)
    }

    /// Checks what `reader` has read from `file`, with `overrides` laid over it.
    pub(crate) fn settle(
        set: Dict,
        overrides: &Dict,
        file: PathBuf,
        reader: Reader,
    ) -> Result<Self, Error> {
        // Grains are read later, and again on a refresh. Running without them could apply the
        // wrong states, so a file that does not parse stops the run here.
        let grains = proxy::grains_file(&file, &set);
        if grains.is_file() && File::open(&grains).is_ok() {
            read_map(&grains)?;
        }
        set.update(overrides);
        Self::checked(&set, file, reader.warnings)
    }

    /// The configuration of the options that `file` and the command line have `set`.
    pub(crate) fn checked(
        set: &Dict,
        file: PathBuf,
        warnings: Vec<Warning>,
    ) -> Result<Self, Error> {
        let set = sdb::resolve(set).map_err(|cause| Error::new(&file, cause))?;
        let limits =
            Limits::read(set.get(limits::OPTION)).map_err(|cause| Error::new(&file, cause))?;
        Drift::read(set.get(drift::OPTION)).map_err(|cause| Error::new(&file, cause))?;
        Ok(Self {
            limits,
            warnings,
            ..Self::derive(set, file)
        })
    }

    /// Takes options as they are, reading no file. `folder` is where the policy and grains lie.
    pub fn from_options(folder: &Path, options: &Dict) -> Self {
        let mut config = Self::derive(options.deep_copy(), paths::config_file(Some(folder)));
        match Limits::read(config.set.get(limits::OPTION)) {
            Ok(limits) => config.limits = limits,
            Err(message) => config.warnings.push(Warning {
                path: config.file.clone(),
                line: 1,
                message,
            }),
        }
        config
    }

    /// What was set and derived, for another process to take up with [`Config::from_settled`].
    pub fn settled(&self) -> Dict {
        let settled = self.set.copy();
        settled.insert("id", self.id());
        settled.insert("root_dir", &*self.root_dir.to_string_lossy());
        settled
    }

    /// The configuration that gave these options. It reads no file, and derives nothing again.
    pub fn from_settled(set: Dict) -> Self {
        let text = |name| set.get(name).unwrap_or_default().to_string();
        Self {
            file: text("conf_file").into(),
            root_dir: text("root_dir").into(),
            limits: Limits::read(set.get(limits::OPTION)).unwrap_or_default(),
            warnings: Vec::new(),
            id: text("id").into(),
            all: OnceLock::new(),
            set,
        }
    }

    /// A copy with `options` laid over it. Nothing is derived from those.
    #[must_use]
    pub fn with(&self, options: &Dict) -> Self {
        let set = self.set.copy();
        set.update(options);
        Self {
            id: (options.get("id")).map_or_else(|| self.id.clone(), |id| id.to_string().into()),
            all: OnceLock::new(),
            set,
            ..self.clone()
        }
    }

    fn derive(set: Dict, file: PathBuf) -> Self {
        let root_dir = match set.get("root_dir").filter(Value::is_true) {
            Some(folder) => paths::absolute(Path::new(&*folder.to_str())),
            None => "/".into(),
        };
        let config = Self {
            set,
            file,
            root_dir,
            limits: Limits::default(),
            warnings: Vec::new(),
            id: OnceLock::new(),
            all: OnceLock::new(),
        };
        let set = &config.set;
        // Formulas choose how to merge their defaults by the program that runs them.
        if !set.contains("__cli") {
            set.insert("__cli", "salt-call");
        }
        set.insert("__role", "minion");
        set.insert("config_dir", &*config.conf_dir().to_string_lossy());
        set.insert("conf_file", &*config.file.to_string_lossy());
        set.insert(
            "hash_type",
            config
                .get("hash_type")
                .unwrap_or_default()
                .to_str()
                .to_lowercase(),
        );
        if let Some(old) = set.get("environment") {
            let saltenv = set
                .get("saltenv")
                .filter(|name| !name.is_none())
                .unwrap_or(old);
            set.insert("saltenv", &saltenv);
            set.insert("environment", saltenv);
        }
        config.place_paths();
        for name in ["file_roots", "pillar_roots"] {
            set.insert(name, expand_roots(&config.get(name).unwrap_or_default()));
        }
        config
    }

    fn place_paths(&self) {
        let is_user = !rustix::process::geteuid().is_root() && !self.set.contains("root_dir");
        let with_id = self
            .get("append_minionid_config_dirs")
            .and_then(|it| it.items())
            .unwrap_or_default();
        for name in UNDER_ROOT {
            let mut path = self.path(name);
            if path.to_string_lossy().contains("://") {
                continue;
            }
            if with_id.contains(&name.into()) {
                path.push(self.id());
            }
            let root = if is_user && !self.set.contains(name) {
                paths::user_root()
            } else {
                self.root_dir.clone()
            };
            self.set
                .insert(name, &*paths::under(&root, &path).to_string_lossy());
        }
    }

    /// An option, or its default.
    pub fn get(&self, name: &str) -> Option<Value> {
        match name {
            "id" => Some(self.id().into()),
            _ => self.set.get(name).or_else(|| self.default(name)),
        }
    }

    fn default(&self, name: &str) -> Option<Value> {
        let of_proxy = proxy::proxy_id(&self.set).and_then(|id| proxy::default(&id.to_str(), name));
        of_proxy.or_else(|| known::find(name)?.default())
    }

    /// Whether a file or a flag gives the option a value.
    pub fn is_set(&self, name: &str) -> bool {
        self.set.get(name).is_some_and(|value| !value.is_none())
    }

    /// Every option: Salt's `opts`.
    pub fn opts(&self) -> &Dict {
        self.all.get_or_init(|| {
            let defaults = known::ALL
                .iter()
                .filter_map(|known| Some((known.name, known.default()?)));
            let all: Dict = defaults.collect();
            all.update(&self.set);
            all.insert("id", self.id());
            all
        })
    }

    /// The limits that `saltern_limits` sets.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// What `saltern_drift` asks for.
    pub fn drift(&self) -> Option<Drift> {
        Drift::read(self.set.get(drift::OPTION)).unwrap_or_default()
    }

    /// What the files set that will not do what was meant.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The minion's id. Where none is set or cached, finding one may wait for DNS.
    pub fn id(&self) -> &str {
        self.id
            .get_or_init(|| id::resolve(&self.set, &self.root_dir.join("etc/salt/minion_id")))
    }

    /// The folder of the main config file.
    pub fn conf_dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The file of static grains.
    pub fn grains_file(&self) -> PathBuf {
        proxy::grains_file(&self.file, &self.set)
    }

    /// `root_dir`, made absolute.
    pub fn root_dir(&self) -> &Path {
        &self.root_dir
    }

    /// `cachedir`, under `root_dir`.
    pub fn cachedir(&self) -> PathBuf {
        self.path("cachedir")
    }

    /// `pki_dir`, under `root_dir`.
    pub fn pki_dir(&self) -> PathBuf {
        self.path("pki_dir")
    }

    /// `file_roots`, with globs expanded.
    pub fn file_roots(&self) -> Roots {
        self.roots("file_roots")
    }

    /// `pillar_roots`, with globs expanded.
    pub fn pillar_roots(&self) -> Roots {
        self.roots("pillar_roots")
    }

    /// Every folder that states or pillar may be read from.
    pub fn tree_folders(&self) -> Vec<PathBuf> {
        let environments = self.file_roots().into_iter().chain(self.pillar_roots());
        environments
            .flat_map(|(_, roots)| roots)
            .flat_map(paths::in_any_environment)
            .collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self
            .set
            .get(name)
            .filter(Value::is_true)
            .or_else(|| self.default(name));
        PathBuf::from(&*path.unwrap_or_default().to_str())
    }

    fn roots(&self, name: &str) -> Roots {
        let environments = self
            .get(name)
            .and_then(Value::into_dict)
            .unwrap_or_default();
        let folders = |list: Value| {
            let list = list.items().unwrap_or_default();
            list.iter()
                .map(|folder| paths::absolute(Path::new(&*folder.to_str())))
                .collect()
        };
        environments
            .iter()
            .map(|(name, list)| (name.to_string(), folders(list)))
            .collect()
    }
}

/// A map of lists of folders. A bare folder is taken for a list of one, and a bare list for `base`.
fn expand_roots(roots: &Value) -> Dict {
    let expand = |folder: Value| match folder.to_str() {
        glob if is_glob(&glob) => {
            let found = paths::expand(Path::new(""), &glob);
            found
                .iter()
                .map(|path| Value::from(&*path.to_string_lossy()))
                .collect()
        }
        plain => vec![plain.into()],
    };
    let folders = |list: Value| -> Value {
        list.one_or_many()
            .into_iter()
            .filter(Value::is_true)
            .flat_map(expand)
            .collect()
    };
    match roots {
        Value::Dict(environments) => environments
            .iter()
            .map(|(name, list)| (name.to_str(), folders(list)))
            .collect(),
        other => Dict::from_iter([("base", folders(other.clone()))]),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use saltern_value::{dict, list};

    use super::*;

    fn load(files: &[(&str, &str)]) -> (tempfile::TempDir, Result<Config, Error>) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let config = Config::load(
            Some(folder.path()),
            &dict! { "root_dir" => folder.path().to_str() },
        );
        (folder, config)
    }

    #[test]
    fn includes_merge_with_each_other_and_replace_the_main_file() {
        let (_folder, config) = load(&[
            (
                "minion",
                "id: 007\ngrains: {main: 1}\nappend_domain: example.org",
            ),
            (
                "minion.d/b.conf",
                "\u{feff}grains: {roles: [b]}\r\n\r\nfailhrad: true\r\n",
            ),
            ("minion.d/a.conf", "grains: {roles: [a]}"),
        ]);
        let config = config.unwrap();
        assert_eq!(config.id(), "7.example.org");
        assert_eq!(
            config.get("grains"),
            Some(dict! { "roles" => list!["a", "b"] }.into())
        );
        let [warning] = config.warnings() else {
            panic!("{:?}", config.warnings())
        };
        assert!(
            warning
                .to_string()
                .ends_with("b.conf:3: 'failhrad' is not an option. Did you mean 'failhard'?")
        );
    }

    #[test]
    fn paths_and_the_cached_id_lie_under_root_dir() {
        let (folder, config) = load(&[("etc/salt/minion_id", "\u{feff}web01\r\n")]);
        let config = config.unwrap();
        assert_eq!(config.id(), "web01");
        assert_eq!(
            config.cachedir(),
            folder.path().join("var/cache/salt/minion")
        );
    }

    #[test]
    fn a_broken_file_or_a_circle_stops_the_load() {
        for include in ["a: [", "include: ../minion"] {
            assert!(
                load(&[("minion", ""), ("minion.d/a.conf", include)])
                    .1
                    .is_err()
            );
        }
    }
}
