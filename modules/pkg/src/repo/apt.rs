//! Planning changes to apt's sources.

use saltern_sdk::{Args, Map, Result, Value, ValueExt, bail, context, json};

use super::line::Source;
use super::lists::{List, MAIN, PARTS};
use super::{Edit, Plan, Settings, Switch};

/// The settings that only apt has.
#[derive(Args)]
pub struct AptArgs {
    /// A PPA of Ubuntu's as `owner/name`, in place of the source.
    ppa: Option<String>,
    /// The suite, in place of the source's.
    dist: Option<String>,
    /// The components, joined by commas, in place of the source's.
    comps: Option<Vec<String>>,
    /// The architectures, joined by commas.
    architectures: Option<Vec<String>>,
    /// The keyring that signs it, as `signed-by` in the source.
    signedby: Option<String>,
    /// Whether to use it without a signature.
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
            ("dist", self.dist.is_some()),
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

/// The source as the call wants it.
pub fn wanted(name: &str, settings: &Settings) -> Result<Source> {
    let AptArgs {
        dist,
        comps,
        architectures,
        signedby,
        trusted,
        ..
    } = &settings.apt;
    let split = |lists: &Vec<String>| -> Vec<_> {
        lists
            .iter()
            .flat_map(|list| list.split([',', ' ']))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let mut source = named(name, settings)?;
    source.disabled = settings
        .is_enabled()?
        .map_or(source.disabled, |enabled| !enabled);
    source.suite = dist.clone().unwrap_or(source.suite);
    source.components = comps.as_ref().map_or(source.components, split);
    source.comment = settings
        .comments
        .as_ref()
        .map_or(source.comment, |comments| {
            comments.join(" ").trim().to_owned()
        });
    let options = [
        (
            "arch",
            architectures.as_ref().map(|lists| split(lists).join(",")),
        ),
        ("signed-by", signedby.clone()),
        (
            "trusted",
            trusted.map(|trusted| if trusted.0 { "yes" } else { "" }.to_owned()),
        ),
    ];
    for (option, value) in options {
        value
            .iter()
            .for_each(|value| source.set_option(option, value));
    }
    // Whatever would be read back as something else, such as a second line, is refused.
    let line = source.to_string();
    if line.contains(char::is_control) || Source::parse(&line).as_ref() != Some(&source) {
        bail!(
            "{line:?} is not one source: an argument has a line break, a space or a '#' where none can be"
        );
    }
    Ok(source)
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

/// The source that `names` speak of, and the index of its list. Of several, the one most like the first name.
fn find(lists: &[List], names: &[&Source]) -> Option<(usize, Source)> {
    let all = lists.iter().enumerate().flat_map(|(index, list)| {
        list.sources()
            .into_iter()
            .map(move |source| (index, source))
    });
    let candidates = all.filter(|(_, source)| names.iter().any(|name| source.answers_to(name)));
    candidates.min_by_key(|(_, source)| (source.disabled, !source.means(names[0])))
}

pub fn plan(name: &str, settings: &Settings) -> Result<Plan> {
    let (named, mut wanted) = (named(name, settings)?, wanted(name, settings)?);
    let launchpad = settings
        .apt
        .launchpad(name)
        .map(|ppa| format!("{PARTS}/{}-{}.list", ppa.replace('/', "-"), wanted.suite));
    let path = settings
        .file
        .clone()
        .or(launchpad)
        .unwrap_or_else(|| MAIN.to_owned());
    if settings.apt.clean_file && settings.file.is_none() {
        bail!("clean_file needs a file");
    }
    let mut lists = List::read_all(Some(&path))?;
    let home = lists
        .iter()
        .position(|list| list.path == path)
        .expect("read_all adds the file");
    let found = find(&lists, &[&wanted, &named]);
    let before = found
        .as_ref()
        .map(|(index, source)| describe(source, &lists[*index].path));
    let is_right = found.as_ref().is_some_and(|(index, source)| {
        source.means(&wanted)
            && (settings.comments.is_none()
                || lists[*index].is_deb822()
                || source.comment.trim() == wanted.comment.trim())
    });
    let is_own = |source: &Source| {
        found
            .as_ref()
            .is_some_and(|(index, own)| *index == home && own == source)
    };
    let must_clean = settings.apt.clean_file
        && lists[home]
            .sources()
            .iter()
            .any(|source| !source.disabled && !is_own(source));
    if let (true, false, Some(after)) = (is_right, must_clean, before.clone()) {
        return Ok(Plan {
            before,
            after,
            edits: Vec::new(),
        });
    }
    if found.is_none()
        && !settings.key.aptkey
        && wanted
            .option("signed-by")
            .or(wanted.option("trusted"))
            .is_none()
    {
        bail!("missing 'signedby' or 'trusted' option when apt-key is missing");
    }

    if settings.apt.clean_file {
        lists[home].clear();
    }
    let place = match found.filter(|(index, _)| !settings.apt.clean_file || *index != home) {
        Some((index, old)) => {
            if settings.comments.is_none() && wanted.comment.is_empty() {
                wanted.comment.clone_from(&old.comment);
            }
            lists[index].replace(&old, Some(&wanted));
            index
        }
        None => {
            lists[home].add(&wanted);
            home
        }
    };
    let after = describe(&wanted, &lists[place].path);
    if settings.apt.consolidate {
        consolidate(&mut lists);
    }
    Ok(Plan {
        before,
        after,
        edits: edits(&lists)?,
    })
}

/// The main list is the first, and is written before the others are removed.
fn consolidate(lists: &mut [List]) {
    let mut merged = Vec::<Source>::new();
    for list in lists.iter_mut().filter(|list| !list.is_deb822()) {
        for source in list.sources() {
            list.replace(&source, None);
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
    merged.iter().for_each(|source| lists[0].add(source));
}

fn edits(lists: &[List]) -> Result<Vec<Edit>> {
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
            if source.answers_to(&unwanted) && source.architectures() == unwanted.architectures() {
                let mut rest = source.clone();
                rest.components.retain(|component| {
                    !unwanted.components.is_empty() && !unwanted.components.contains(component)
                });
                list.replace(&source, (!rest.components.is_empty()).then_some(&rest));
            }
        }
    }
    let edits = edits(&lists)?;
    let words = |Edit { path, bytes }: &Edit| match bytes {
        Some(_) => format!("Repo '{name}' has been removed from {path}.\n"),
        None => format!("File {path} containing repo '{name}' has been removed."),
    };
    let words = edits.iter().map(words).collect();
    Ok((edits, words))
}

pub fn get(name: &str) -> Result<Option<Map>> {
    let lists = List::read_all(None)?;
    Ok(find(&lists, &[&parse(name)?]).map(|(index, source)| describe(&source, &lists[index].path)))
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
