//! A library in plain words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use saltern_authoring::one_line;
use saltern_library::{Library, PROXY_GRAINS, Plugin};
use saltern_minion::install::{Installable, Installation};
use saltern_minion::{Minion, Policy};

use crate::installing::provenance;

/// How many of a list the prompt names. `inspect` names all.
const IN_PROMPT: usize = 12;

/// What the operator is asked to agree to.
pub fn prompt(installation: &Installation<'_, Library>, conf_dir: &Path) -> String {
    let library = installation.item();
    let mut text = format!("library {}\n{}\n", library.name(), provenance(installation));
    text += &contents(library, IN_PROMPT);
    if let Some((old, _)) = installation.replaced() {
        text += &succession(old, library);
    }
    text + &standing(library, installation.policy(), conf_dir)
}

/// What `inspect` says of an installed one.
pub fn installed(library: &Library, signer: Option<&str>, minion: &Minion) -> String {
    let origin = signer.map_or("It is not signed.".into(), |it| format!("Signed by {it}."));
    format!(
        "library {}\n{}\n{origin}\n\n{}{}",
        library.name(),
        library.digest(),
        contents(library, usize::MAX),
        standing(library, minion.policy(), minion.config().conf_dir())
    )
}

/// What it says of wheels and folders.
pub fn offered(library: &Library) -> String {
    let origin = match library.signing_key() {
        Some(_) => "One of the policy's signers has signed all of it.",
        None => "None of the policy's signers has signed all of it.",
    };
    let (contents, sharing) = (contents(library, usize::MAX), sharing(library, false));
    format!("{}\n{origin}\n\n{contents}\n{sharing}", library.digest())
}

fn contents(library: &Library, most: usize) -> String {
    let mut projects = Vec::from_iter(library.distributions());
    projects.sort_by_key(|it| !it.name.starts_with("salt"));
    let releases = projects
        .iter()
        .map(|it| format!("{} {}", it.name, it.version));
    let mut text = match listed(releases, most) {
        none if none.is_empty() => format!("It holds {} files.\n", library.paths().len()),
        releases => format!("It holds {releases}.\n"),
    };
    let native = library.native_packages();
    if !native.is_empty() {
        let packages = listed(native.into_iter().map(str::to_owned), most);
        text += &format!(
            "Native code cannot run in the sandbox, and is left out: that of {packages}.\n"
        );
    }
    let mut kinds: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for plugin in library.plugins() {
        let kind = match &*plugin.kind {
            PROXY_GRAINS => "grains",
            kind => kind,
        };
        kinds.entry(kind).or_default().insert(title(plugin));
    }
    if kinds.is_empty() {
        return text
            + "Salt's loader would find nothing in it, so it is only there to be imported.\n";
    }
    text += "It offers:\n";
    text.extend(
        (kinds.into_iter()).map(|(kind, titles)| format!("  {kind:10} {}\n", listed(titles, most))),
    );
    text
}

/// Such as `dockermod (docker, moby)`.
fn title(plugin: &Plugin) -> String {
    match &plugin.names[..] {
        [stem, others @ ..] if !others.is_empty() => format!("{stem} ({})", others.join(", ")),
        names => names.concat(),
    }
}

/// What an upgrade changes.
fn succession(old: &Library, new: &Library) -> String {
    if old.digest() == new.digest() {
        return "\nThe same files are installed already.\n".into();
    }
    let (before, after) = (old.versions(), new.versions());
    let change = |name: &&str| match (before.get(name), after.get(name)) {
        (Some(old), Some(new)) => (old != new).then(|| format!("{name} goes from {old} to {new}")),
        (None, _) => Some(format!("{name} is new")),
        (_, None) => Some(format!("{name} is dropped")),
    };
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let changes = match listed(names.into_iter().filter_map(change), usize::MAX) {
        none if none.is_empty() => "the versions are the same, and the files are not".into(),
        changes => changes,
    };
    format!("\nIt replaces {:.23}: {changes}.\n", old.digest())
}

/// Its authority, and who can import it. This comes last, where no library can push it off the screen.
fn standing(library: &Library, policy: &Policy, conf_dir: &Path) -> String {
    let name = library.name();
    let is_trusted = policy.trusts_library(name);
    let lists = policy.lists_of(name);
    let lines = String::from_iter(
        lists
            .iter()
            .map(|(key, list)| format!("    {key}: {list}\n")),
    );
    let authority = match (is_trusted, lists.is_empty()) {
        (true, true) => {
            "! Your policy trusts it, so it has the authority of whoever calls it.\n".into()
        }
        (true, false) => format!(
            "! Your policy trusts it, so it has the authority of whoever calls it, within:\n{lines}"
        ),
        (false, false) => format!("! Your policy gives it:\n{lines}"),
        (false, true) if library.plugins().is_empty() => String::new(),
        (false, true) => format!(
            "It has no authority until the policy gives it some. In a file of your own in {}, list what it needs:\n\n    \
             modules:\n      {name}:\n        connect: [tcp://HOST:PORT]\n\n\
             `saltern policy learn` writes that from a job. Or give it the authority of whoever calls it:\n\n    \
             trust: [{name}]\n\n",
            conf_dir.join("policy.d").display()
        ),
    };
    format!("\n{authority}{}", sharing(library, is_trusted))
}

fn sharing(library: &Library, is_trusted: bool) -> String {
    if !library.is_shared(is_trusted) {
        return "Other libraries and the tree's Python can import only its saltext packages. \
                What they import runs with their authority.\n"
            .into();
    }
    let reason = match (library.has_salt(), is_trusted) {
        (true, _) => "it holds Salt's own package",
        (_, true) => "it is trusted",
        _ => "it is only a dependency",
    };
    format!(
        "! It is SHARED, as {reason}: other libraries and the tree's Python can import all of it, \
         which then runs with their authority.\n"
    )
}

/// A stranger's words with commas between them, and no more than `most`.
fn listed(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|it| one_line(&it)));
    if items.len() > most {
        let more = items.split_off(most - 1).len();
        items.push(format!("and {more} more"));
    }
    items.join(", ")
}
