//! The options of `dnf upgrade`.

use saltern_sdk::pkg::Setting;
use saltern_sdk::{Args, Unsupported};

/// With apt, each of these is an error.
#[derive(Args)]
pub struct DnfOptions {
    /// With dnf, take only security fixes.
    security: bool,
    /// With dnf, take only bug fixes.
    bugfix: bool,
    /// With dnf, take only enhancements.
    enhancement: bool,
    /// With dnf, take only the fixes of these advisories.
    #[arg(alias = "advisories")]
    advisory: Vec<String>,
    /// With dnf, take only the fixes for these CVEs.
    #[arg(alias = "cves")]
    cve: Vec<String>,
    /// With dnf, take only the fixes for these numbers in Bugzilla.
    #[arg(alias = "bzs")]
    bz: Vec<String>,
    /// With dnf, take only security fixes of these severities.
    #[arg(alias = "sec-severity")]
    secseverity: Vec<String>,
    /// With dnf, go only as far as the last version that fixes something.
    minimal: bool,
    /// With dnf, whether a package may replace one that it makes obsolete.
    pub obsoletes: Option<bool>,
    /// With dnf, fail if a newest version cannot be installed.
    best: bool,
    /// With dnf, then take an older one.
    nobest: bool,
    /// With dnf, leave out what cannot be installed.
    #[arg(alias = "skip-broken")]
    skip_broken: bool,
    /// With dnf, remove what is in the way.
    allowerasing: bool,
    /// With dnf, the release to take packages of.
    releasever: Option<String>,
    /// Not supported: set it in the plugin's configuration.
    #[arg(name = "disableplugin", alias = "enableplugin", alias = "noplugins")]
    _plugins: Unsupported,
    /// Not supported: only this system is upgraded, with its own configuration.
    #[arg(name = "installroot", alias = "config")]
    _installroot: Unsupported,
}

impl DnfOptions {
    pub fn settings(&self) -> Vec<Setting> {
        let switches = [
            ("security", self.security),
            ("bugfix", self.bugfix),
            ("enhancement", self.enhancement),
            ("minimal", self.minimal),
            ("best", self.best),
            ("nobest", self.nobest),
            ("skip-broken", self.skip_broken),
            ("allowerasing", self.allowerasing),
        ];
        let lists = [
            ("advisory", &self.advisory[..]),
            ("cve", &self.cve),
            ("bz", &self.bz),
            ("sec-severity", &self.secseverity),
            ("releasever", self.releasever.as_slice()),
        ];
        let switches = switches
            .into_iter()
            .filter(|(_, on)| *on)
            .map(|(name, _)| (name, ""));
        let values = lists
            .into_iter()
            .flat_map(|(name, list)| items(list).map(move |item| (name, item)));
        let obsoletes = (self.obsoletes == Some(false)).then_some(("setopt", "obsoletes=False"));
        let all = switches.chain(values).chain(obsoletes);
        all.map(|(name, value)| (name.into(), value.into()))
            .collect()
    }
}

/// The items of a list, each of which may be several between commas or blanks.
pub fn items(list: &[String]) -> impl Iterator<Item = &str> {
    let items = list.iter().flat_map(|item| item.split([',', ' ']));
    items.filter(|item| !item.is_empty())
}
