//! The arguments of `pip install`, and of `pip uninstall`.

use saltern_sdk::process::{Command, Output};
use saltern_sdk::{
    Arg, Args, Entries, Needs, Result, ResultExt, Unsupported, Value, ValueExt, context, needs,
    sources,
};

use crate::program::Pip;

/// What [`Install`] and [`Uninstall`] need, beside pip.
pub const INPUTS: Needs = needs![source("{requirements[]|split}"), PROXY];
const PROXY: Needs = needs![option(
    "proxy_host",
    "proxy_port",
    "proxy_username",
    "proxy_password"
)];

/// A list, or a text with commas between the items.
#[derive(Default)]
pub struct Items(pub Vec<String>);

impl Arg for Items {
    const TYPE: &'static str = "list";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        let Value::String(text) = value else {
            return Vec::from_value(value).map(Self);
        };
        let mut items: Vec<String> = Vec::new();
        for part in text
            .split(',')
            .map(str::trim)
            .filter(|part| !part.is_empty())
        {
            match items.last_mut() {
                // The comma of `demo>=1,<2` is within one item.
                Some(last) if part.starts_with(['<', '>', '=', '!', '~']) => {
                    last.extend([",", part])
                }
                _ => items.push(part.to_owned()),
            }
        }
        Ok(Self(items))
    }
}

/// `--name=value` for each value, which thus is never read as an option of its own.
pub fn option<'a>(
    name: &'a str,
    values: impl IntoIterator<Item = &'a String> + 'a,
) -> impl Iterator<Item = String> + 'a {
    let given = values.into_iter().filter(|value| !value.is_empty());
    given.map(move |value| format!("--{name}={value}"))
}

/// The names of the flags that are set.
pub fn flags<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = &str> {
    flags
        .into_iter()
        .filter_map(|(name, is_set)| is_set.then_some(name))
}

/// The words of `extra_args`.
fn words(extra: &Entries) -> impl Iterator<Item = String> {
    extra.0.iter().flat_map(|(word, value)| {
        let value = (!value.is_null()).then(|| value.to_text());
        [word.clone()].into_iter().chain(value)
    })
}

/// The options that pip has dropped.
#[derive(Args)]
pub struct Dropped {
    /// Not supported: pip has dropped it.
    #[arg(name = "use_wheel")]
    _use_wheel: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "no_use_wheel")]
    _no_use_wheel: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "mirrors")]
    _mirrors: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "build")]
    _build: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "download")]
    _download: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "source")]
    _source: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "no_install")]
    _no_install: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "no_download")]
    _no_download: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "allow_all_external")]
    _allow_all_external: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "allow_external")]
    _allow_external: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "allow_unverified")]
    _allow_unverified: Unsupported,
    /// Not supported: pip has dropped it.
    #[arg(name = "process_dependency_links")]
    _process_dependency_links: Unsupported,
}

/// Where packages come from.
#[derive(Args)]
pub struct Index {
    /// The index to use in place of pip's own.
    index_url: Option<String>,
    /// Further indexes.
    extra_index_url: Items,
    /// Use no index, only `find_links`.
    no_index: bool,
    /// Folders or pages that list archives.
    find_links: Items,
    /// Hosts to trust without valid HTTPS.
    trusted_host: Items,
    /// A bundle of CA certificates.
    cert: Option<String>,
    /// Consider pre-releases too.
    pre_releases: bool,
    /// Packages to build from source, or `:all:`.
    no_binary: Items,
    #[arg(flatten)]
    connection: Connection,
}

/// How pip reaches a server.
#[derive(Args)]
struct Connection {
    /// A proxy's URL. The default is the minion's proxy, and `False` is none.
    proxy: Value,
    /// Seconds to wait on a connection.
    timeout: Option<String>,
}

impl Index {
    pub fn options(&self) -> Result<Vec<String>> {
        let flags = flags([("--no-index", self.no_index), ("--pre", self.pre_releases)]);
        Ok(option("index-url", &self.index_url)
            .chain(option("extra-index-url", &self.extra_index_url.0))
            .chain(option("find-links", &self.find_links.0))
            .chain(option("trusted-host", &self.trusted_host.0))
            .chain(option("cert", &self.cert))
            .chain(option("no-binary", &self.no_binary.0))
            .chain(self.connection.options()?)
            .chain(flags.map(str::to_owned))
            .collect())
    }
}

impl Connection {
    fn options(&self) -> Result<Vec<String>> {
        let proxy = self.proxy()?;
        Ok(option("proxy", &proxy)
            .chain(option("timeout", &self.timeout))
            .collect())
    }

    fn proxy(&self) -> Result<Option<String>> {
        if !self.proxy.is_null() {
            return Ok(self.proxy.is_true().then(|| self.proxy.to_text()));
        }
        let pair = |first, second| -> Result<_> {
            let given = |key| context::option(key).map(|value| value.filter(Value::is_true));
            let both = given(first)?.zip(given(second)?);
            Ok(both.map(|(first, second)| format!("{}:{}", first.to_text(), second.to_text())))
        };
        let Some(address) = pair("proxy_host", "proxy_port")? else {
            return Ok(None);
        };
        let login = pair("proxy_username", "proxy_password")?.map(|login| login + "@");
        Ok(Some(format!(
            "http://{}{address}",
            login.unwrap_or_default()
        )))
    }
}

/// How to install.
#[derive(Args, Default)]
pub struct Manner {
    /// Projects to install in editable mode, by path or URL.
    pub editable: Items,
    /// A folder to install into, in place of the environment.
    pub target: Option<String>,
    /// Take the newest version that is allowed.
    pub upgrade: bool,
    /// Install again what is installed.
    pub force_reinstall: bool,
    /// Install over what is installed, without removing it.
    pub ignore_installed: bool,
    /// Leave dependencies out.
    pub no_deps: bool,
    /// What to do about a path that exists: `s`witch, `i`gnore, `w`ipe or `b`ack up.
    pub exists_action: Option<String>,
    /// The folder for pip's cache.
    #[arg(alias = "download_cache")]
    pub cache_dir: Option<String>,
    /// Use no cache.
    pub no_cache_dir: bool,
    /// A file for pip's full log.
    pub log: Option<String>,
    /// Options for `setup.py install`, which pip took until 23.1.
    pub install_options: Items,
    /// Options for `setup.py`, before its command.
    pub global_options: Items,
    /// More arguments for pip. An item may be `option: value`.
    pub extra_args: Entries,
}

/// All about an installation but its packages.
#[derive(Args)]
pub struct Install {
    /// Requirements files, by path or `salt://` URL.
    pub requirements: Items,
    #[arg(flatten)]
    pub index: Index,
    #[arg(flatten)]
    pub manner: Manner,
}

impl Install {
    pub fn run(&self, pip: &Pip, packages: &[String]) -> Result<Output> {
        let how = &self.manner;
        with_requirements(pip.command("install"), &self.requirements)?
            .args(self.index.options()?)
            .args(option("editable", &how.editable.0))
            .args(option("target", &how.target))
            .args(option("exists-action", &how.exists_action))
            .args(option("cache-dir", &how.cache_dir))
            .args(option("log", &how.log))
            .args(option("install-option", &how.install_options.0))
            .args(option("global-option", &how.global_options.0))
            .args(flags([
                ("--upgrade", how.upgrade),
                ("--force-reinstall", how.force_reinstall),
                ("--ignore-installed", how.ignore_installed),
                ("--no-deps", how.no_deps),
                ("--no-cache-dir", how.no_cache_dir),
            ]))
            .args(words(&how.extra_args))
            .arg("--")
            .args(packages)
            .output()
    }
}

/// All about a removal but its packages.
#[derive(Args)]
pub struct Uninstall {
    /// Requirements files, by path or `salt://` URL, whose packages go too.
    pub requirements: Items,
    /// A file for pip's full log.
    log: Option<String>,
    #[arg(flatten)]
    connection: Connection,
    /// More arguments for pip. An item may be `option: value`.
    extra_args: Entries,
}

impl Uninstall {
    pub fn command(&self, pip: &Pip, packages: &[String]) -> Result<Command<'static>> {
        Ok(
            with_requirements(pip.command("uninstall"), &self.requirements)?
                .args(option("log", &self.log))
                .args(self.connection.options()?)
                .args(words(&self.extra_args))
                .args(["--yes", "--"])
                .args(packages),
        )
    }
}

/// Files from the file server go to pip's standard input, which it can read as any user.
fn with_requirements(command: Command<'static>, files: &Items) -> Result<Command<'static>> {
    let (served, local): (Vec<_>, Vec<_>) =
        files.0.iter().partition(|file| file.starts_with("salt://"));
    let command = command.args(option("requirement", local));
    if served.is_empty() {
        return Ok(command);
    }
    let mut lines = Vec::new();
    for url in served {
        let source = sources::fetch(url, None).optional()?;
        let source = source.ok_or_else(|| format!("pip requirements file '{url}' not found"))?;
        let bytes = source.content.to_bytes()?;
        lines.extend(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
        lines.push(b'\n');
    }
    Ok(command.arg("--requirement=/dev/stdin").stdin(lines))
}
