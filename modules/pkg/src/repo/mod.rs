//! Repositories: apt's sources and keyrings, and dnf's `.repo` files.

mod apt;
pub mod keys;
mod line;
mod lists;
mod openpgp;
mod place;
mod stanza;
mod yum;

use saltern_sdk::file::{self, Attributes, Text};
use saltern_sdk::pkg::{self, Manager};
use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, ResultExt, Unsupported, Value, bail, context, function,
    json, log, needs, path, state,
};

use self::keys::{KEYRINGS, KeyArgs};

const READ: Needs = needs![
    read(
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d/**",
        "/etc/yum.repos.d/**"
    ),
    grain("os", "oscodename"),
];
const WRITE: Needs = needs![
    READ,
    KEYRINGS,
    refresh_packages(),
    write(
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d/**",
        "/etc/yum.repos.d/**"
    ),
    parents("/etc/apt/sources.list.d/*", "/etc/yum.repos.d/*"),
];
const CONFIGURE: Needs = needs![
    WRITE,
    keys::FETCH,
    write("{file}", "{signedby}"),
    parents("{signedby}"),
    source(
        "{key_url}",
        "https://api.launchpad.net/**",
        "https://keyserver.ubuntu.com/**"
    )
];

const CAVEAT: &str = "This may cause pkg states to behave differently than stated if this action is repeated \
    without test=True, due to the differences in the configured repositories.";

/// How a repository should be.
#[derive(Args)]
struct Settings {
    /// Whether it is used. The default is yes.
    enabled: Option<Switch>,
    /// The opposite of `enabled`.
    disabled: Option<Switch>,
    /// Its name for people. apt has no place for one.
    humanname: Option<String>,
    /// Comments to keep with it.
    comments: Option<Vec<String>>,
    /// With apt, the file that has the entry: one that ends with `.sources` has the deb822 form. With dnf,
    /// the file for a new entry.
    file: Option<String>,
    /// Whether to refresh apt's index after a change.
    #[arg(default = true, alias = "refresh_db")]
    refresh: bool,
    #[arg(flatten)]
    apt: apt::AptArgs,
    #[arg(flatten)]
    key: KeyArgs,
    /// Not supported: give the PPA's line, with the login in its URI.
    #[arg(name = "ppa_auth")]
    _ppa_auth: Unsupported,
    /// Not supported: dnf's repositories are those in `/etc/yum.repos.d`.
    #[arg(name = "basedir")]
    _basedir: Unsupported,
    /// The options of a repository of dnf's, such as `baseurl`. An empty one is removed.
    #[arg(rest)]
    options: Map,
}

/// A truth value as Salt reads one here, where the texts `'0'` and `'False'` are false.
#[derive(Clone, Copy)]
struct Switch(bool);

impl saltern_sdk::Arg for Switch {
    const TYPE: &'static str = "bool";

    fn from_value(value: Value) -> Result<Self> {
        let word = saltern_sdk::ValueExt::to_text(&value).to_lowercase();
        match word.as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "0" | "false" | "no" | "off" | "" => Ok(Self(false)),
            _ => bail!("expected True or False, not '{word}'"),
        }
    }
}

/// What it takes to configure a repository.
struct Plan {
    /// The repository as `pkg.get_repo` describes it now, if it exists.
    before: Option<Map>,
    after: Map,
    edits: Vec<Edit>,
}

/// A file's new text, or its removal.
struct Edit {
    path: String,
    bytes: Option<Vec<u8>>,
}

impl Edit {
    /// Stores `text` as the file `old` was stored.
    fn write(path: &str, old: Option<&Text>, text: &str) -> Result<Self> {
        let bytes = old.map_or_else(|| Ok(text.into()), |old| old.encode(text))?;
        Ok(Self {
            path: path.to_owned(),
            bytes: Some(bytes),
        })
    }

    /// A source that moves to another file is never left in neither.
    fn apply_all(edits: &[Self]) -> Result<()> {
        match edits {
            [one] => one.apply(),
            _ => saltern_sdk::replace::all_or_nothing(|| edits.iter().try_for_each(Self::apply)),
        }
    }

    /// Fails as [`Self::apply`] would, and changes nothing.
    fn judge(&self) -> Result<()> {
        let Some(bytes) = &self.bytes else {
            return saltern_sdk::replace::plan_remove(&self.path);
        };
        let content = saltern_sdk::Content::from_bytes(bytes)?;
        file::plan_write(&self.path, &content, &Default::default()).map(drop)
    }

    fn apply(&self) -> Result<()> {
        let Some(bytes) = &self.bytes else {
            return file::remove(&self.path);
        };
        if [lists::PARTS, yum::FOLDER].contains(&path::dirname(&self.path)) {
            file::make_parents(&self.path, &Attributes::UNCHANGED)?;
        }
        file::write_bytes(&self.path, bytes)
    }
}

/// The files in `folder` that end with one of `extensions`.
fn files_in(folder: &str, extensions: &[&str]) -> Result<Vec<String>> {
    let entries = file::list(folder)
        .optional()?
        .unwrap_or_default()
        .into_iter();
    let wanted = entries.filter(|entry| {
        entry.kind != file::Kind::Directory
            && extensions.iter().any(|end| entry.name.ends_with(end))
    });
    Ok(wanted
        .map(|entry| format!("{folder}/{}", entry.name))
        .collect())
}

fn uses_apt() -> Result<bool> {
    Ok(pkg::current_manager()? == Manager::Apt)
}

impl Settings {
    fn is_enabled(&self) -> Result<Option<bool>> {
        if self.enabled.is_some() && self.disabled.is_some() {
            bail!("Only one of enabled/disabled is allowed");
        }
        Ok(self
            .enabled
            .map(|on| on.0)
            .or(self.disabled.map(|off| !off.0)))
    }

    fn options(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.options
            .iter()
            .filter(|(name, _)| !name.starts_with("__") && *name != "saltenv")
    }

    fn plan(&self, name: &str) -> Result<Plan> {
        if uses_apt()? {
            apt::plan(name, self)
        } else {
            yum::plan(name, self)
        }
    }

    /// Why an argument has no effect on this machine, for each that has none.
    fn unused(&self) -> Result<Vec<String>> {
        let warning = |name: &str| {
            format!("The argument '{name}' was not used: it is not one of this package manager's")
        };
        Ok(match uses_apt()? {
            true => self.options().map(|(name, _)| warning(name)).collect(),
            false => self
                .apt
                .given()
                .chain(self.key.given())
                .map(warning)
                .collect(),
        })
    }

    fn apply(&self, name: &str, plan: &Plan) -> Result<()> {
        // The key comes first, so that a failed download leaves no source that apt cannot verify.
        if uses_apt()? {
            self.key.install(
                &apt::wanted(name, self)?[0],
                self.file.as_deref(),
                self.apt.launchpad(name),
            )?;
        }
        Edit::apply_all(&plan.edits)
    }

    fn refresh(&self) -> Result<()> {
        if self.refresh && uses_apt()? {
            pkg::refresh(None)?;
        }
        Ok(())
    }
}

/// Keeps a repository configured.
#[state(name = "pkgrepo.managed", needs(CONFIGURE))]
fn managed(
    /// With apt, the source as a line of `sources.list`. With dnf, the repository's ID.
    name: String,
    #[arg(flatten)] mut settings: Settings,
) -> Result<Outcome> {
    if settings.options.contains_key("repo") {
        bail!(
            "'repo' is not a supported argument for this state. The 'name' argument is probably what was intended."
        );
    }
    if settings.is_enabled()?.is_none() {
        settings.enabled = Some(Switch(true));
    }
    if !uses_apt()? {
        settings.humanname.get_or_insert_with(|| name.clone());
    }
    settings.key.check()?;
    let failure = format!("Failed to configure repo '{name}'");
    let plan = settings.plan(&name).context(&failure)?;
    let mut changes = match &plan.before {
        None => Map::from_iter([("repo".to_owned(), name.as_str().into())]),
        Some(before) => differences(before, &plan.after),
    };
    let lost_keyring = settings.key.missing_keyring(plan.after.get("signedby"))?;
    if changes.is_empty() {
        changes.extend(
            plan.edits
                .first()
                .map(|edit| ("file".to_owned(), json!({ "old": null, "new": edit.path }))),
        );
        changes.extend(
            lost_keyring
                .as_ref()
                .map(|path| ("key".to_owned(), json!({ "old": null, "new": path }))),
        );
    }

    let mut outcome = if plan.edits.is_empty() && lost_keyring.is_none() {
        Outcome::succeeded(format!("Package repo '{name}' already configured"))
    } else if context::is_test() {
        plan.edits.iter().try_for_each(Edit::judge)?;
        Outcome::pending(format!(
            "Package repo '{name}' would be configured. {CAVEAT}"
        ))
        .with_changes(changes)
    } else {
        settings.apply(&name, &plan).context(&failure)?;
        match settings.refresh().context(&failure) {
            Ok(()) => Outcome::succeeded(format!("Configured package repo '{name}'")),
            Err(error) => Outcome::failed(error.message()),
        }
        .with_changes(changes)
    };
    outcome.warnings = settings.unused()?;
    Ok(outcome)
}

fn differences(before: &Map, after: &Map) -> Map {
    let keys = after
        .keys()
        .chain(before.keys())
        .filter(|key| before.get(*key) != after.get(*key));
    // apt's `enabled` only repeats `disabled`.
    let keys =
        keys.filter(|key| *key != "file" && !(*key == "enabled" && after.contains_key("disabled")));
    keys.map(|key| {
        (
            key.clone(),
            json!({ "new": after.get(key), "old": before.get(key) }),
        )
    })
    .collect()
}

/// The edits that remove a repository, and Salt's words for them. No edits if it is not there.
fn removal(name: &str) -> Result<(Vec<Edit>, String)> {
    if uses_apt()? {
        apt::removal(name)
    } else {
        yum::removal(name)
    }
}

/// Keeps a repository from being configured.
#[state(name = "pkgrepo.absent", needs(WRITE))]
fn absent(
    /// With apt, the source as a line of `sources.list`. With dnf, the repository's ID.
    name: String,
    /// A PPA as `owner/name`, in place of `name`.
    ppa: Option<String>,
    /// A key to remove with it.
    keyid: Option<String>,
    /// Not supported: give `keyid`.
    #[arg(name = "keyid_ppa")]
    _keyid_ppa: Unsupported,
    /// Not supported: give the repository's ID as `name`.
    #[arg(name = "copr")]
    _copr: Unsupported,
    /// Not supported: dnf's repositories are those in `/etc/yum.repos.d`.
    #[arg(name = "basedir")]
    _basedir: Unsupported,
) -> Result<Outcome> {
    let name = ppa.map_or(name, |ppa| {
        format!("ppa:{}", ppa.trim_start_matches("ppa:"))
    });
    let (edits, _) = removal(&name).context(format_args!("Failed to configure repo '{name}'"))?;
    if edits.is_empty() {
        return Ok(Outcome::succeeded(format!("Package repo {name} is absent")));
    }
    if context::is_test() {
        return Ok(Outcome::pending(format!(
            "Package repo '{name}' will be removed. {CAVEAT}"
        )));
    }
    Edit::apply_all(&edits)?;
    let finish = || {
        keyid.as_deref().map(keys::remove).transpose()?;
        uses_apt()?.then(|| pkg::refresh(None)).transpose()
    };
    let outcome = match (finish(), &keyid) {
        (Err(error), _) => {
            Outcome::failed(format!("Removed repo {name}, but: {}", error.message()))
        }
        (Ok(_), Some(keyid)) => {
            Outcome::succeeded(format!("Removed repo {name}, and keyid {keyid}"))
                .change("keyid", keyid)
        }
        (Ok(_), None) => Outcome::succeeded(format!("Removed repo {name}")),
    };
    Ok(outcome.change("repo", name))
}

/// Every repository: with apt a list for each URI, with dnf the options of each ID.
#[function(needs(READ))]
fn list_repos() -> Result<Map> {
    if uses_apt()? {
        apt::list()
    } else {
        yum::list()
    }
}

/// One repository, or an empty map.
#[function(needs(READ))]
fn get_repo(
    /// With apt, the source as a line of `sources.list`. With dnf, the repository's ID.
    repo: String,
) -> Result<Map> {
    Ok(if uses_apt()? {
        apt::get(&repo)
    } else {
        yum::get(&repo)
    }?
    .unwrap_or_default())
}

/// Adds or changes a repository, and returns it.
#[function(needs(CONFIGURE))]
fn mod_repo(
    /// With apt, the source as a line of `sources.list`. With dnf, the repository's ID.
    repo: String,
    #[arg(flatten)] settings: Settings,
) -> Result<Value> {
    settings.key.check()?;
    settings
        .unused()?
        .iter()
        .for_each(|warning| log::warning(warning));
    let plan = settings.plan(&repo)?;
    settings.apply(&repo, &plan)?;
    settings.refresh()?;
    Ok(json!({ repo: plan.after }))
}

/// Removes a repository, and its file if that holds no other.
#[function(needs(WRITE))]
fn del_repo(
    /// With apt, the source as a line of `sources.list`. With dnf, the repository's ID.
    repo: String,
) -> Result<String> {
    let (edits, words) = removal(&repo)?;
    if edits.is_empty() {
        bail!("Repo {repo} doesn't exist in the sources.list(s)");
    }
    Edit::apply_all(&edits)?;
    uses_apt()?.then(|| pkg::refresh(None)).transpose()?;
    Ok(words)
}
