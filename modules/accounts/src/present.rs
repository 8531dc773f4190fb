//! `user.present`.

use std::collections::BTreeSet;

use saltern_sdk::accounts::{self, Options, PasswordChange, Settings, User};
use saltern_sdk::file::{self, Attributes};
use saltern_sdk::{Args, Map, Outcome, Result, ValueExt, bail, context, json, state};

use crate::password::{self, REDACTED};
use crate::system::{HOME_MODE, LOCAL};
use crate::user::{Account, describe, existing, group_name, listed_in};
use crate::{CHANGES_USER, gecos, group, shadow, system};

#[derive(Args)]
struct Present {
    #[arg(flatten)]
    account: Account,
    /// Further groups to join where they exist.
    optional_groups: Vec<String>,
    /// Leave the groups that are not named, if any are.
    #[arg(default = true)]
    remove_groups: bool,
    /// When `home` changes, move the old folder there.
    persist_home: bool,
    #[arg(flatten)]
    password: password::Wanted,
    /// Allow a change of `uid`, which leaves files outside the home with the old one.
    allow_uid_change: bool,
    /// The same for `gid`.
    allow_gid_change: bool,
}

/// What to change of a user who exists.
struct Plan {
    settings: Settings,
    missing_home: Option<String>,
    password: Vec<PasswordChange>,
    /// Each change by Salt's name for it, for the dry run's comment.
    summary: Map,
}

/// Keeps a user in place, with its groups, home and password.
#[state(
    name = "user.present",
    needs(
        CHANGES_USER,
        HOME_MODE,
        LOCAL,
        write("{home}", "{name|home}"),
        parents("{home}", "{name|home}"),
        chown("{home}", "{name|home}"),
    )
)]
fn present(args: Present) -> Result<Outcome> {
    let name = &args.account.name;
    args.account.gecos.over("")?;
    crate::take_turn()?;
    let (mut groups, mut missing) = (Vec::new(), Vec::new());
    for group in args
        .account
        .groups
        .iter()
        .flatten()
        .chain(&args.optional_groups)
    {
        if group::named(group)?.is_some() {
            groups.push(group.clone());
        } else if !args.optional_groups.contains(group) {
            missing.push(group.clone());
        }
    }
    let missing = missing.join(",");
    if !missing.is_empty() && !context::is_test() {
        bail!("The following group(s) are not present: {missing}");
    }
    let note = |before: &str, after: &str| {
        if missing.is_empty() {
            String::new()
        } else {
            format!("{before}{missing}{after}")
        }
    };

    let Some(user) = accounts::find_user(name)? else {
        if context::is_test() {
            return Ok(Outcome::pending(format!(
                "User {name} set to be added{}",
                note(" (pending groups: ", ")")
            )));
        }
        return args.create(groups);
    };
    if args.account.local {
        system::USERS.require(name)?;
    }
    let plan = args.plan(&user, groups)?;
    if plan.summary.is_empty() {
        return Ok(Outcome::succeeded(format!(
            "User {name} is present and up to date"
        )));
    }
    if context::is_test() {
        let lines = String::from_iter(
            plan.summary
                .iter()
                .map(|(key, value)| format!("{key}: {}\n", value.to_text())),
        );
        let pending = note("groups (pending creation): ", "\n");
        return Ok(Outcome::pending(format!(
            "The following user attributes are set to be changed:\n{lines}{pending}"
        )));
    }
    args.update(&user, &plan)
}

impl Present {
    fn create(&self, groups: Vec<String>) -> Result<Outcome> {
        let name = &self.account.name;
        self.account.create(groups)?;
        let mut changes = describe(&existing(name)?);
        if !self.account.createhome {
            changes.insert("home".into(), "".into());
        }
        let mut summary = Map::new();
        for change in self.password.plan(name, &mut summary, true)? {
            accounts::change_password(name, &change)?;
        }
        changes.extend(summary.into_iter().filter_map(|(key, value)| match &*key {
            "passwd" => Some(("password".into(), value)),
            "empty_password" => Some(("password".into(), "".into())),
            "password_lock" => None,
            _ => Some((key, value)),
        }));
        Ok(Outcome::succeeded(format!("New user {name} created")).with_changes(changes))
    }

    fn plan(&self, user: &User, groups: Vec<String>) -> Result<Plan> {
        let account = &self.account;
        let differing = |wanted: &Option<String>, own: &str| {
            wanted
                .clone()
                .filter(|text| !text.is_empty() && text != own)
        };
        let own_group = if account.usergroup == Some(true) {
            group::named(&user.name)?
        } else {
            None
        };
        let group = own_group
            .map(|group| group.name)
            .or(account.gid.clone())
            .filter(|group| !group.is_empty());
        let gid = group
            .as_deref()
            .map(accounts::find_group)
            .transpose()?
            .flatten()
            .map(|group| group.gid);
        let group = group.filter(|group| gid != Some(user.gid) && *group != user.gid.to_string());
        let gecos = account.gecos.over(&user.gecos)?;
        let settings = Settings {
            uid: account.uid.filter(|uid| *uid != user.uid),
            groups: self.plan_groups(user, group.as_deref(), groups)?,
            group,
            gecos: (gecos::split(&gecos) != gecos::split(&user.gecos)).then_some(gecos),
            home: differing(&account.home, &user.home),
            shell: differing(&account.shell, &user.shell),
        };
        self.check_numbers(user, &settings)?;
        let home = settings.home.as_ref().unwrap_or(&user.home);
        let missing_home = (account.createhome && !file::exists(home)?).then(|| home.clone());

        let mut summary = Map::new();
        let entries = [
            ("uid", json!(settings.uid)),
            ("gid", json!(settings.group)),
            ("groups", json!(settings.groups)),
            ("home", json!(settings.home)),
            ("homeDoesNotExist", json!(missing_home)),
            ("shell", json!(settings.shell)),
        ];
        summary.extend(
            entries
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.into(), value)),
        );
        let password = self.password.plan(&account.name, &mut summary, false)?;
        let notes = gecos::split(settings.gecos.as_ref().unwrap_or(&user.gecos))
            .into_iter()
            .zip(gecos::split(&user.gecos));
        for (key, (new, _)) in gecos::FIELDS
            .into_iter()
            .zip(notes)
            .filter(|(_, (new, old))| new != old)
        {
            summary.insert(key.into(), new.into());
        }
        Ok(Plan {
            settings,
            missing_home,
            password,
            summary,
        })
    }

    /// The further groups to set, if they differ. The primary group and the user's own don't count.
    fn plan_groups(
        &self,
        user: &User,
        new_primary: Option<&str>,
        named: Vec<String>,
    ) -> Result<Option<Vec<String>>> {
        let primary = group_name(new_primary.unwrap_or(&user.gid.to_string()))?;
        let listed = listed_in(user)?;
        let mut wanted = BTreeSet::from_iter(named);
        if !self.remove_groups || (self.account.groups.is_none() && wanted.is_empty()) {
            wanted.extend(listed.iter().cloned());
        }
        wanted.remove(&primary);
        let counts =
            |name: &String| *name != primary && (wanted.contains(name) || *name != user.name);
        let current = BTreeSet::from_iter(listed.into_iter().filter(counts));
        // Two names for one gid are one group.
        let gids = |names: &BTreeSet<String>| {
            names
                .iter()
                .map(|name| Ok(accounts::find_group(name)?.map(|group| group.gid)))
                .collect::<Result<BTreeSet<_>>>()
        };
        Ok((gids(&current)? != gids(&wanted)?).then(|| wanted.into_iter().collect()))
    }

    fn check_numbers(&self, user: &User, settings: &Settings) -> Result<()> {
        let changes = [
            (
                "uid",
                user.uid,
                settings
                    .uid
                    .map(|uid| uid.to_string())
                    .filter(|_| !self.allow_uid_change),
            ),
            (
                "gid",
                user.gid,
                settings.group.clone().filter(|_| !self.allow_gid_change),
            ),
        ];
        let refusal = |(key, old, new): (&str, u32, Option<String>)| {
            Some(format!(
                "\n- Changing {key} ({old} -> {}) not permitted, set allow_{key}_change to True to force this \
                 change. Note that this will not change file ownership.",
                new?
            ))
        };
        match String::from_iter(changes.into_iter().filter_map(refusal)) {
            refusals if refusals.is_empty() => Ok(()),
            refusals => bail!(
                "Encountered error checking for needed changes. Additional info follows:\n{refusals}"
            ),
        }
    }

    /// Carries out the plan, and reports the entries that differ afterwards.
    fn update(&self, user: &User, plan: &Plan) -> Result<Outcome> {
        let name = &user.name;
        let password = || {
            let entry = if plan.password.is_empty() {
                None
            } else {
                accounts::find_password(name)?
            };
            Ok::<_, saltern_sdk::Error>(shadow::describe(name, entry.as_ref()))
        };
        let old_password = password()?;
        let Settings {
            uid,
            group,
            groups,
            gecos,
            home,
            shell,
        } = &plan.settings;
        if uid.is_some()
            || groups.is_some()
            || [group, gecos, home, shell]
                .iter()
                .any(|text| text.is_some())
        {
            let options = Options::empty()
                .with(Options::HOME, self.persist_home)
                .with(Options::NON_UNIQUE, !self.account.unique);
            accounts::change_user(name, &plan.settings, options)?;
        }
        plan.password
            .iter()
            .try_for_each(|change| accounts::change_password(name, change))?;

        let now = existing(name)?;
        let mut changes = difference(&describe(user), describe(&now));
        if let Some(home) = &plan.missing_home
            && !file::exists(home)?
        {
            file::make_parents(home, &Attributes::UNCHANGED)?;
            let (user, group) = (Some(now.uid.to_string()), Some(now.gid.to_string()));
            file::make_directory(
                home,
                &Attributes {
                    mode: Some(system::home_mode()?),
                    user,
                    group,
                },
            )?;
            changes.insert("home".into(), home.as_str().into());
        }
        changes.extend(difference(&old_password, password()?));
        if let Some(hash) = changes.get_mut("passwd") {
            *hash = REDACTED.into();
        }
        Ok(Outcome::succeeded(format!("Updated user {name}")).with_changes(changes))
    }
}

fn difference(old: &Map, new: Map) -> Map {
    new.into_iter()
        .filter(|(key, value)| old.get(key) != Some(value))
        .collect()
}
