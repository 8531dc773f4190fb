//! What a Python file is for.

use saltern_policy::FunctionKind;

/// A kind of file that Salt's loader knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Utils,
    Grains,
    Modules,
    States,
    Beacons,
    Returners,
    Sdb,
    Renderers,
    Proxy,
    /// Salt's own file of grains for a type of proxy. Only a library has those.
    ProxyGrains,
    /// A `#!py` file, which lies among the states or the pillar.
    Render,
}

impl Kind {
    /// Those that have a folder. The others import the first, and may depend on the second.
    pub(crate) const LOADED: [Self; 9] = [
        Self::Utils,
        Self::Grains,
        Self::Modules,
        Self::States,
        Self::Beacons,
        Self::Returners,
        Self::Sdb,
        Self::Renderers,
        Self::Proxy,
    ];

    /// The kind whose folder has this name, without the `_`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::LOADED.into_iter().find(|kind| kind.name() == name)
    }

    /// Its name to the interpreter, and that of its folder without the `_`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Utils => "utils",
            Self::Grains | Self::ProxyGrains => "grains",
            Self::Modules => "modules",
            Self::States => "states",
            Self::Beacons => "beacons",
            Self::Returners => "returners",
            Self::Sdb => "sdb",
            Self::Renderers => "renderers",
            Self::Proxy => "proxy",
            Self::Render => "render",
        }
    }

    /// The option that lists more folders of such files.
    pub(super) fn folders_option(self) -> &'static str {
        match self {
            Self::Utils => "utils_dirs",
            Self::Grains | Self::ProxyGrains => "grains_dirs",
            Self::Proxy => "proxy_dirs",
            Self::Modules => "module_dirs",
            Self::States => "states_dirs",
            Self::Beacons => "beacons_dirs",
            Self::Returners => "returner_dirs",
            Self::Sdb => "sdb_dirs",
            Self::Renderers | Self::Render => "render_dirs",
        }
    }
}

impl From<FunctionKind> for Kind {
    fn from(kind: FunctionKind) -> Self {
        match kind {
            FunctionKind::Execution => Self::Modules,
            FunctionKind::State => Self::States,
            FunctionKind::Beacon => Self::Beacons,
        }
    }
}
