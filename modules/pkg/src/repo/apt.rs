//! Planning changes to apt's sources.

use saltern_sdk::{Args, Map, Result, Value, ValueExt, bail, context, json, run};

use super::line::Source;
use super::lists::{List, MAIN, PARTS, is_ignored};
use super::place::{self, Placing};
use super::{Edit, Plan, Settings, Switch};

/// Under this key the job remembers the sources that its states have asked for.
const CLAIMS: &str = "apt sources";

/// The settings that only apt has.
#[derive(Args)]
pub struct AptArgs {
    /// A PPA of Ubuntu's as `owner/name`, in place of the source.
    ppa: Option<String>,
    /// `deb`, `deb-src` or both, in place of the source's type.
    #[arg(alias = "type")]
    types: Option<Vec<String>>,
    /// One or more URIs, in place of the source's.
    #[arg(alias = "uri")]
    uris: Option<Vec<String>>,
    /// One or more suites, in place of the source's.
    #[arg(alias = "dist")]
    suites: Option<Vec<String>>,
    /// The components, joined by commas, in place of the source's. The entry then has no others.
    comps: Option<Vec<String>>,
    /// The architectures, joined by commas.
    architectures: Option<Vec<String>>,
    /// The keyring that signs it, as `signed-by` in the source.
    signedby: Option<String>,
    /// Whether to use it without a signature.
    #[arg(alias = "Trusted")]
    trusted: Option<Switch>,
    /// Leave no other source in `file`.
    clean_file: bool,
    /// Move all one-line sources into `sources.list`, and merge those that differ only in components.
    consolidate: bool,
}

impl AptArgs {
    /// The names of those that were given.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        let all = [
            ("ppa", self.ppa.is_some()),
            ("types", self.types.is_some()),
            ("uris", self.uris.is_some()),
            ("suites", self.suites.is_some()),
            ("comps", self.comps.is_some()),
            ("architectures", self.architectures.is_some()),
            ("signedby", self.signedby.is_some()),
            ("trusted", self.trusted.is_some()),
            ("clean_file", self.clean_file),
            ("consolidate", self.consolidate),
        ];
        all.into_iter()
            .filter_map(|(name, given)| given.then_some(name))
    }

    /// The types, URIs and suites that were given.
    fn axes(&self) -> [Option<Vec<String>>; 3] {
        let given = [&self.types, &self.uris, &self.suites];
        given.map(|lists| {
            lists
                .as_deref()
                .map(words)
                .filter(|words| !words.is_empty())
        })
    }

    /// The options that were given, of which an empty one is switched off.
    fn options(&self) -> impl Iterator<Item = (&'static str, String)> {
        let trusted = self
            .trusted
            .map(|trusted| if trusted.0 { "yes" } else { "" });
        let all = [
            (
                "arch",
                self.architectures
                    .as_deref()
                    .map(|lists| words(lists).join(",")),
            ),
            ("signed-by", self.signedby.clone()),
            ("trusted", trusted.map(str::to_owned)),
        ];
        all.into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// The PPA that the call names, as `owner/name`.
    pub fn launchpad<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.ppa
            .as_deref()
            .map(|ppa| ppa.trim_start_matches("ppa:"))
            .or(name.strip_prefix("ppa:"))
    }
}

fn parse(name: &str) -> Result<Source> {
    let line = match name.strip_prefix("ppa:") {
        Some(ppa) if ["Ubuntu", "Mint", "neon"].contains(&grain("os")?.as_str()) => {
            format!(
                "deb http://ppa.launchpad.net/{ppa}/ubuntu {} main",
                grain("oscodename")?
            )
        }
        Some(_) => bail!("cannot parse \"ppa:\" style repo definitions: {name}"),
        None => name.to_owned(),
    };
    match Source::parse(&line).filter(|_| !line.trim().contains('\n')) {
        Some(source) => Ok(source),
        None => bail!(
            "Name {name} is not valid. This must be the complete repo entry as seen in the sources file"
        ),
    }
}

fn grain(name: &str) -> Result<String> {
    Ok(context::grain(name)?.unwrap_or_default().to_text())
}

fn named(name: &str, settings: &Settings) -> Result<Source> {
    parse(
        &settings
            .apt
            .launchpad(name)
            .map_or_else(|| name.to_owned(), |ppa| format!("ppa:{ppa}")),
    )
}

fn words(lists: &[String]) -> Vec<String> {
    let words = lists.iter().flat_map(|list| list.split([',', ' ']));
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The sources that the call wants: one for each type, URI and suite. There is at least one.
pub fn wanted(name: &str, settings: &Settings) -> Result<Vec<Source>> {
    let mut source = named(name, settings)?;
    source.disabled = settings
        .is_enabled()?
        .map_or(source.disabled, |enabled| !enabled);
    source.components = settings
        .apt
        .comps
        .as_deref()
        .map_or(source.components, words);
    source.comment = settings
        .comments
        .as_ref()
        .map_or(source.comment, |comments| {
            comments.join(" ").trim().to_owned()
        });
    for (option, value) in settings.apt.options() {
        source.set_option(option, &value);
    }
    let mut all = vec![source];
    for (axis, given) in settings.apt.axes().iter().enumerate() {
        let Some(given) = given else { continue };
        let each = |source: Source| given.iter().map(move |word| source.with_axis(axis, word));
        all = all.into_iter().flat_map(each).collect();
    }
    // Whatever would be read back as something else, such as a second line, is refused.
    for (source, line) in all.iter().map(|source| (source, source.to_string())) {
        let has_break = source
            .options
            .iter()
            .any(|(name, _)| source.has_embedded(name));
        if has_break
            || line.contains(char::is_control)
            || Source::parse(&line).as_ref() != Some(source)
        {
            bail!(
                "{line:?} is not one source: an argument has a line break, a space or a '#' where none can be"
            );
        }
        if source.components.is_empty() != source.suite.ends_with('/') {
            bail!(
                "apt cannot read {line:?}: a suite has components, unless it is a path that ends in '/'"
            );
        }
    }
    Ok(all)
}

fn describe(source: &Source, file: &str) -> Map {
    let description = json!({
        "file": file,
        "comps": source.components,
        "disabled": source.disabled,
        "enabled": !source.disabled,
        "dist": source.suite,
        "suites": [source.suite],
        "type": source.kind,
        "types": [source.kind],
        "uri": source.uri,
        "uris": [source.uri],
        "line": source.to_string(),
        "architectures": source.architectures(),
        "signedby": source.option("signed-by").unwrap_or_default(),
    });
    description.as_object().cloned().unwrap_or_default()
}

pub fn plan(name: &str, settings: &Settings) -> Result<Plan> {
    let (named, wanted) = (named(name, settings)?, wanted(name, settings)?);
    let first = &wanted[0];
    let launchpad = settings
        .apt
        .launchpad(name)
        .map(|ppa| format!("{PARTS}/{}-{}.list", ppa.replace('/', "-"), first.suite));
    let path = settings
        .file
        .clone()
        .or(launchpad)
        .unwrap_or_else(|| MAIN.to_owned());
    if settings.apt.clean_file && settings.file.is_none() {
        bail!("clean_file needs a file");
    }
    if !path.starts_with('/') || is_ignored(&path) && !first.disabled {
        bail!(
            "apt would not read {path}. Give a 'file' in {PARTS} that ends in .list or .sources, with only letters, digits and _-:. in its name"
        );
    }
    let mut lists = List::read_all(Some(&path))?;
    let home = lists
        .iter()
        .position(|list| list.path == path)
        .expect("read_all adds the file");
    let mut claims: Vec<String> = run::get(CLAIMS)?.unwrap_or_default();
    let unset = settings.apt.options().filter(|(_, value)| value.is_empty());
    let placing = Placing {
        home,
        is_named: settings.file.is_some(),
        exact_components: settings.apt.comps.is_some() || settings.apt.clean_file,
        exact_comment: settings.comments.is_some(),
        unset: unset.map(|(name, _)| name).collect(),
        claimed: &Vec::from_iter(claims.iter().filter_map(|line| Source::parse(line))),
    };
    claims.extend(wanted.iter().map(Source::to_string));
    run::set(CLAIMS, claims)?;

    let is_wanted = |source: &Source| wanted.iter().any(|it| source.answers_to(it));
    let old_name = if is_wanted(&named) { first } else { &named };
    let found = placing.find(&lists, first, old_name);
    let before = found
        .as_ref()
        .map(|(index, source)| describe(source, &lists[*index].path));
    if found.is_none()
        && !settings.key.aptkey
        && first
            .option("signed-by")
            .or(first.option("trusted"))
            .is_none()
    {
        bail!("missing 'signedby' or 'trusted' option when apt-key is missing");
    }
    let is_clean = |list: &List| {
        let sources = list.sources();
        let used = Vec::from_iter(sources.iter().filter(|source| !source.disabled));
        list.check("").is_ok() && used.len() <= wanted.len() && used.into_iter().all(is_wanted)
    };
    if settings.apt.clean_file && !is_clean(&lists[home]) {
        lists[home].clear();
    }

    let found = placing.find(&lists, first, old_name);
    let wanted = match &found {
        Some((index, old)) if placing.owns(&lists[*index]) => {
            reshape(&mut lists[*index], old, wanted.clone(), &settings.apt)?
        }
        _ => wanted.clone(),
    };
    let (index, placed) = placing.place_all(&mut lists, &wanted, found)?;
    if settings.apt.consolidate {
        consolidate(&mut lists)?;
    }
    Ok(Plan {
        before,
        after: describe(&placed, &lists[index].path),
        edits: edits(&mut lists, &first.uri)?,
    })
}

/// A list of types, URIs or suites replaces that of the paragraph of `old`. Takes what is no longer
/// listed from it, and gives all that it is to stand for, the first of `wanted` first.
fn reshape(
    list: &mut List,
    old: &Source,
    mut wanted: Vec<Source>,
    args: &AptArgs,
) -> Result<Vec<Source>> {
    let (mates, axes) = (list.beside(old), args.axes());
    if axes.iter().all(Option::is_none) {
        return Ok(wanted);
    }
    for axis in (0..axes.len()).filter(|&axis| axes[axis].is_none()) {
        for mate in mates
            .iter()
            .filter(|mate| mate.axes()[axis] != old.axes()[axis])
        {
            for source in Vec::from_iter(
                wanted
                    .iter()
                    .map(|it| it.with_axis(axis, mate.axes()[axis])),
            ) {
                if !wanted.contains(&source) {
                    wanted.push(source);
                }
            }
        }
    }
    let is_listed = |mate: &Source| {
        wanted
            .iter()
            .any(|it| it.kind == mate.kind && it.shares_release(mate))
    };
    if mates.len() != wanted.len() || !mates.iter().all(is_listed) {
        let mut others = mates.iter().filter(|mate| *mate != old);
        others.try_for_each(|mate| list.replace(mate, &[]))?;
    }
    Ok(wanted)
}

/// The main list is the first, and is written before the others are removed.
fn consolidate(lists: &mut [List]) -> Result<()> {
    let mut merged = Vec::<Source>::new();
    for list in lists.iter_mut().filter(|list| !list.is_deb822()) {
        for source in list.sources() {
            list.replace(&source, &[])?;
            let bare = |source: &Source| Source {
                components: Vec::new(),
                ..source.clone()
            };
            match merged
                .iter_mut()
                .find(|known| bare(known).means(&bare(&source)))
            {
                Some(known) => {
                    let more: Vec<_> = source
                        .components
                        .into_iter()
                        .filter(|name| !known.components.contains(name))
                        .collect();
                    known.components.extend(more);
                }
                None => merged.push(source),
            }
        }
    }
    merged.iter().try_for_each(|source| lists[0].add(source))
}

/// What to do to the files, after a call about `uri`.
fn edits(lists: &mut [List], uri: &str) -> Result<Vec<Edit>> {
    for list in &mut *lists {
        list.rejoin();
        list.check(uri)?;
    }
    lists
        .iter()
        .filter_map(|list| list.edit().transpose())
        .collect()
}

/// Takes the components that `name` has from each source like it, and a source that is left with none.
pub fn removal(name: &str) -> Result<(Vec<Edit>, String)> {
    let unwanted = parse(name)?;
    let mut lists = List::read_all(None)?;
    for list in &mut lists {
        for source in list.sources() {
            if source.is_among(&unwanted) {
                list.replace(&source, source.without(&unwanted).as_slice())?;
            }
        }
    }
    let edits = edits(&mut lists, &unwanted.uri)?;
    let words = |Edit { path, bytes }: &Edit| match bytes {
        Some(_) => format!("Repo '{name}' has been removed from {path}.\n"),
        None => format!("File {path} containing repo '{name}' has been removed."),
    };
    let words = edits.iter().map(words).collect();
    Ok((edits, words))
}

pub fn get(name: &str) -> Result<Option<Map>> {
    let lists = List::read_all(None)?;
    let named = parse(name)?;
    let found = place::likest(&lists, &named, |(_, source)| source.answers_to(&named));
    Ok(found.map(|(index, source)| describe(&source, &lists[index].path)))
}

pub fn list() -> Result<Map> {
    let mut by_uri = Map::new();
    for list in List::read_all(None)? {
        for source in list.sources() {
            if let Value::Array(sources) = by_uri.entry(&source.uri).or_insert(json!([])) {
                sources.push(describe(&source, &list.path).into());
            }
        }
    }
    Ok(by_uri)
}
