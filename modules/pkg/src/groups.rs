//! dnf's groups of packages. As in Salt, a group is installed if its packages are.

use std::collections::BTreeSet;

use saltern_sdk::pkg::{self, Manager, Repositories};
use saltern_sdk::{
    Args, Map, Needs, Outcome, Result, ResultExt, Value, bail, context, function, json, needs,
    state,
};

use crate::dnf_options::items;
use crate::install::{ANSWERS, Method, Step};
use crate::report::{Done, join};
use crate::scope::{Scope, require};
use crate::tools::{ENGLISH, operand, tool};

const INFO: Needs = needs![
    ENGLISH,
    list_packages(),
    probe(
        "dnf",
        "--quiet",
        "[--repo=*]",
        "[--disablerepo=*]",
        "[--enablerepo=*]",
        "group",
        "info",
        "*"
    ),
];
const INSTALL: Needs = needs![INFO, refresh_packages(), install("*"), ANSWERS];

const KINDS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];
const MANDATORY: usize = 0;
const OPTIONAL: usize = 1;
const DEFAULT: usize = 2;

/// A group of packages, or an environment, which is a group of groups.
#[derive(Default)]
struct Group {
    name: Option<String>,
    id: Option<String>,
    description: String,
    is_environment: bool,
    /// Its members of each of [`KINDS`].
    members: [BTreeSet<String>; 4],
}

impl Group {
    fn find(name: &str, from: &Repositories) -> Result<Self> {
        let list = |option, names: &[String]| {
            (!names.is_empty()).then(|| format!("--{option}={}", names.join(",")))
        };
        let options = match &from.only {
            Some(only) => [Some(format!("--repo={only}")), None],
            None => [
                list("disablerepo", &from.disable),
                list("enablerepo", &from.enable),
            ],
        };
        let dnf = tool("dnf")
            .arg("--quiet")
            .args(options.into_iter().flatten());
        let group = Self::parse(&dnf.args(["group", "info", operand(name)?]).read()?);
        if group.name.is_none() {
            bail!("Group '{name}' not found");
        }
        Ok(group)
    }

    /// dnf 4 lists members below a heading. dnf 5 lists them beside it, each after a colon.
    fn parse(text: &str) -> Self {
        let (mut group, mut kind) = (Self::default(), None);
        for line in text.lines() {
            let (key, value) = line.split_once(':').unwrap_or(("", line));
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            match key.as_str() {
                // What follows is another group that the name matches.
                "group" | "environment group" | "name" if group.name.is_some() => break,
                "group" | "environment group" | "name" => {
                    group.name = Some(value.into());
                    group.is_environment = key == "environment group";
                }
                "group-id" | "environment-id" | "id" => group.id = Some(value.into()),
                "description" => group.description = value.into(),
                _ => {}
            }
            if !key.is_empty() {
                let heading = key
                    .strip_suffix(" packages")
                    .or(key.strip_suffix(" groups"));
                kind = KINDS.iter().position(|own| Some(*own) == heading);
            }
            let member = value.trim_start_matches(['+', '-', '=']);
            if let Some(kind) = kind.filter(|_| !member.is_empty()) {
                group.members[kind].insert(member.into());
            }
        }
        group
    }

    /// With packages in place of an environment's groups. All those of an optional group are optional.
    fn expanded(name: &str, from: &Repositories) -> Result<Self> {
        let mut group = Self::find(name, from)?;
        if group.is_environment {
            for (outer, names) in std::mem::take(&mut group.members).into_iter().enumerate() {
                for name in names {
                    // The `@` keeps dnf from taking it for an environment of the same name.
                    let inner = Self::find(&format!("@{name}"), from)
                        .or_else(|_| Self::find(&name, from))?;
                    for (kind, packages) in inner.members.into_iter().enumerate() {
                        group.members[if outer == OPTIONAL { OPTIONAL } else { kind }]
                            .extend(packages);
                    }
                }
            }
        }
        Ok(group)
    }
}

/// Those of `names` that are installed, and those that are not.
fn divide<'a>(
    names: impl IntoIterator<Item = &'a String>,
) -> Result<(Vec<&'a String>, Vec<&'a String>)> {
    let (mut present, mut absent) = (Vec::new(), Vec::new());
    for name in names {
        match pkg::versions(name)?.is_empty() {
            true => absent.push(name),
            false => present.push(name),
        }
    }
    Ok((present, absent))
}

/// With dnf, the groups and environments that are installed, and those that are available.
#[function(needs(ENGLISH, probe("dnf", "group", "list", "--hidden")))]
fn group_list() -> Result<Map> {
    const SECTIONS: [(&str, &str); 4] = [
        ("Installed Groups:", "installed"),
        ("Available Groups:", "available"),
        ("Installed Environment Groups:", "installed environments"),
        ("Available Environment Groups:", "available environments"),
    ];
    require(Manager::Dnf, "group_list")?;
    let text = tool("dnf").args(["group", "list", "--hidden"]).read()?;
    // dnf 5 has one table, whose rows begin with the ID and end with whether it is installed.
    let rows = |last: &'static str| {
        let rows = text
            .lines()
            .filter(move |line| line.ends_with(last) && !line.starts_with(' '));
        rows.filter_map(|line| line.split(' ').next())
    };
    let mut lists = Map::new();
    for (heading, key) in SECTIONS {
        let below = text.lines().skip_while(|line| *line != heading).skip(1);
        let mut names = Vec::from_iter(
            below
                .take_while(|line| line.starts_with(' '))
                .map(str::trim),
        );
        match key {
            "installed" => names.extend(rows(" yes")),
            "available" => names.extend(rows(" no")),
            _ => {}
        }
        lists.insert(key.into(), names.into());
    }
    lists.insert("available languages".into(), Map::new().into());
    Ok(lists)
}

/// With dnf, a group's description and its members of each kind.
#[function(needs(INFO))]
fn group_info(
    /// The group, by name or ID.
    name: String,
    /// Give the packages of an environment's groups.
    expand: bool,
    #[arg(flatten)] scope: Scope,
) -> Result<Value> {
    require(Manager::Dnf, "group_info")?;
    let find = if expand { Group::expanded } else { Group::find };
    let group = find(&name, &scope.repositories())?;
    let kind = if group.is_environment {
        "environment group"
    } else {
        "package group"
    };
    let mut info = json!({ "type": kind, "group": group.name, "id": group.id, "description": group.description });
    for (kind, members) in KINDS.into_iter().zip(group.members) {
        info[kind] = members.into_iter().collect();
    }
    Ok(info)
}

/// With dnf, which of a group's packages of each kind are `installed`, and which are `not installed`.
#[function(needs(INFO))]
fn group_diff(
    /// The group, by name or ID.
    name: String,
    #[arg(flatten)] scope: Scope,
) -> Result<Map> {
    require(Manager::Dnf, "group_diff")?;
    let group = Group::expanded(&name, &scope.repositories())?;
    let entry = |(kind, members): (&str, &BTreeSet<String>)| {
        let (present, absent) = divide(members)?;
        Ok((
            kind.to_owned(),
            json!({ "installed": present, "not installed": absent }),
        ))
    };
    KINDS.into_iter().zip(&group.members).map(entry).collect()
}

#[derive(Args)]
struct GroupArgs {
    /// The group, by name or ID. The function takes several, as a list or between commas.
    name: Vec<String>,
    /// Default packages to leave out.
    skip: Vec<String>,
    /// Further packages to install.
    include: Vec<String>,
    /// Refresh the index first.
    refresh: bool,
    #[arg(flatten)]
    method: Method,
}

impl GroupArgs {
    fn group(&self, name: &str) -> Result<Group> {
        Group::expanded(name, &self.method.origin.scope.repositories())
    }

    /// The packages to install for `group`. A group may list what no repository has, as one for another
    /// architecture, and dnf passes over those too.
    fn missing(&self, group: &Group) -> Result<Vec<String>> {
        let is_wanted = |name: &&String| items(&self.skip).all(|skipped| skipped != *name);
        let listed = group.members[MANDATORY]
            .iter()
            .chain(group.members[DEFAULT].iter().filter(is_wanted));
        let offers = self.method.origin.offers(divide(listed)?.1)?.into_iter();
        let mut names = Vec::from_iter(
            offers
                .filter(|offer| offer.candidate.is_some())
                .map(|offer| offer.name),
        );
        let included = Vec::from_iter(items(&self.include).map(str::to_owned));
        names.extend(divide(&included)?.1.into_iter().cloned());
        Ok(names)
    }

    fn install(&self, names: &[String]) -> Result<Done> {
        self.method
            .apply(&Vec::from_iter(names.iter().map(|name| Step::of(name))))
    }
}

/// With dnf, installs the mandatory and default packages of groups, and returns the versions of each that changed.
#[function(needs(INSTALL))]
fn group_install(args: GroupArgs) -> Result<Map> {
    require(Manager::Dnf, "group_install")?;
    if args.name.is_empty() {
        bail!("no groups specified");
    }
    args.method.origin.refresh(Some(args.refresh))?;
    let mut names = Vec::new();
    for name in args.name.iter().flat_map(|names| names.split(',')) {
        names.extend(args.missing(&args.group(name)?)?);
    }
    args.install(&names)?.into_result()
}

/// With dnf, keeps the mandatory and default packages of a group installed.
#[state(needs(INSTALL))]
fn group_installed(args: GroupArgs) -> Result<Outcome> {
    require(Manager::Dnf, "group_install")?;
    let [name] = &args.name[..] else {
        bail!("Argument 'name': expected one group");
    };
    args.method.origin.refresh(Some(args.refresh))?;
    let group = args.group(name).context(format_args!(
        "An error was encountered while installing/updating group '{name}'"
    ))?;
    let needed =
        join(items(&args.skip).filter(|skipped| group.members[MANDATORY].contains(*skipped)));
    if !needed.is_empty() {
        bail!("The following mandatory packages cannot be skipped: {needed}");
    }
    let missing = args.missing(&group)?;
    if missing.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "Group '{name}' is already installed"
        )));
    }
    let is_partial = !divide(group.members[..=DEFAULT].iter().flatten())?
        .0
        .is_empty();
    if context::is_test() {
        return Ok(Outcome::pending(match is_partial {
            true => format!("Group '{name}' is partially installed and will be updated"),
            false => format!("Group '{name}' will be installed"),
        }));
    }
    let done = args.install(&missing)?;
    if let Some(failure) = done.failure() {
        return Ok(failure);
    }
    let outcome = match (join(divide(&missing)?.1), is_partial) {
        (failed, _) if !failed.is_empty() => Outcome::failed(format!(
            "Failed to install the following packages: {failed}"
        )),
        (_, true) => Outcome::succeeded(format!("Group '{name}' was updated")),
        (_, false) => Outcome::succeeded(format!("Group '{name}' was installed")),
    };
    Ok(outcome.with_changes(done.changes))
}
