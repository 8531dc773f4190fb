//! The `acl` states.

use saltern_sdk::file::{self, AclSubject};
use saltern_sdk::{Args, Needs, Outcome, Result, ResultExt, ValueExt, context, json, needs, state};

use super::{AclType, Item, Permissions, effective, listed, save};

const REMOVE: Needs = needs![write("{name}"), write("{name}/**", when = "recurse")];
const GIVE: Needs = needs![
    REMOVE,
    chown("{name}"),
    chown("{name}/**", when = "recurse")
];

const IN_PLACE: &str = "Permissions are in the desired state";

#[derive(Args)]
struct Target {
    /// The file or folder.
    name: String,
    /// `user`, `group`, `mask` or `other`, which `default:` or `d:` may precede.
    acl_type: AclType,
}

#[derive(Args)]
struct Grant {
    /// The permissions, such as `rw` or `rwX`.
    #[arg(default = "")]
    perms: Permissions,
    /// Do the same for all below the folder, but links.
    recurse: bool,
    /// When anything is to change, first remove all other entries.
    force: bool,
}

/// What [`Target::give`] found to do.
struct Given {
    /// What the first of the names to be wrong at the path itself had there.
    old: Option<u8>,
    new: u8,
}

/// Whether `subject` has just `bits` at `item`, by an entry or as its owner or group.
fn has(item: &Item, kind: &AclType, subject: AclSubject, bits: u8) -> Result<bool> {
    let entries = item.entries(kind);
    if listed(entries, subject).is_some() || kind.is_default {
        return Ok([listed, effective]
            .iter()
            .all(|it| it(entries, subject) == Some(bits)));
    }
    let base = file::stat(&item.path, item.follow)?.and_then(|found| match subject {
        AclSubject::User(uid) if uid == found.uid => Some(AclSubject::Owner),
        AclSubject::Group(gid) if gid == found.gid => Some(AclSubject::OwningGroup),
        _ => None,
    });
    Ok(base.and_then(|base| effective(entries, base)) == Some(bits))
}

impl Target {
    fn give(&self, names: &[String], grant: &Grant) -> Result<Option<Given>> {
        let (kind, perms) = (&self.acl_type, &grant.perms);
        let mut given = Given {
            old: None,
            new: perms.bits,
        };
        let subjects = match names
            .iter()
            .map(|it| kind.existing(it))
            .collect::<Result<Vec<_>>>()
        {
            // An earlier state may add the user.
            Err(_) if context::is_test() && file::exists(&self.name)? => return Ok(Some(given)),
            subjects => subjects.context(format_args!(
                "Error updating permissions for {}",
                names.join(", ")
            )),
        };
        let (mut items, mut is_wrong) = (Vec::new(), false);
        Item::each(&self.name, grant.recurse, |mut item| {
            let subjects = subjects.as_ref().map_err(Clone::clone)?;
            let (takes, bits) = (item.takes(kind)?, item.bits(perms));
            let mut wrong = Vec::new();
            for &subject in subjects.iter().filter(|_| takes) {
                wrong.extend((!has(&item, kind, subject, bits)?).then_some(subject));
            }
            if let Some(&subject) = wrong.first().or(subjects.first()).filter(|_| item.follow) {
                given.old = effective(item.entries(kind), subject);
            }
            is_wrong |= !wrong.is_empty();
            if grant.force {
                item.wipe();
            }
            if grant.force || !wrong.is_empty() {
                (subjects.iter().filter(|_| takes))
                    .for_each(|&subject| item.set(kind, subject, perms));
                items.push(item);
            }
            Ok(())
        })?;
        is_wrong.then(|| save(&items).map(|()| given)).transpose()
    }

    fn remove(&self, names: &[String], recurse: bool) -> Result<Outcome> {
        let kind = &self.acl_type;
        let subjects: Vec<_> = names.iter().filter_map(|it| kind.subject(it)).collect();
        let mut items = Vec::new();
        Item::each(&self.name, recurse, |mut item| {
            let mut was_there = false;
            for &subject in &subjects {
                was_there |= item.remove(kind, subject)?;
            }
            items.extend(was_there.then_some(item));
            Ok(())
        })?;
        if items.is_empty() {
            return Outcome::succeeded(IN_PLACE).into();
        }
        save(&items)?;
        let old = json!({"acl_name": names.join(", "), "acl_type": kind.text});
        Ok(report("Removing permissions".into(), "Removing permissions".into()).change("old", old))
    }

    fn side(&self, name: &str, perms: impl saltern_sdk::serde::Serialize) -> saltern_sdk::Value {
        json!({"acl_name": name, "acl_type": self.acl_type.text, "perms": perms})
    }
}

fn report(would: String, done: String) -> Outcome {
    match context::is_test() {
        true => Outcome::pending(would),
        false => Outcome::succeeded(done),
    }
}

#[derive(Args)]
struct PresentArgs {
    #[arg(flatten)]
    target: Target,
    /// The user or group. Without one, it is the file's own.
    #[arg(default = "")]
    acl_name: String,
    #[arg(flatten)]
    grant: Grant,
}

/// Keeps an entry in an ACL.
#[state(name = "acl.present", needs(GIVE))]
fn present(args: PresentArgs) -> Result<Outcome> {
    let PresentArgs {
        target,
        acl_name: name,
        grant,
    } = &args;
    let Some(given) = target.give(std::slice::from_ref(name), grant)? else {
        return Outcome::succeeded(IN_PLACE).into();
    };
    let perms = &grant.perms.text;
    let new = target.side(name, perms);
    let Some(old) = given.old else {
        let would = format!("New permissions will be applied for {name}: {perms}");
        return Ok(report(would, format!("Applied new permissions for {name}")).change("new", new));
    };
    let letter = |(bit, letter)| if old & bit != 0 { letter } else { '-' };
    let old = String::from_iter([(4, 'r'), (2, 'w'), (1, 'x')].map(letter));
    let would = format!("Updated permissions will be applied for {name}: {old} -> {perms}");
    let outcome = report(would, format!("Updated permissions for {name}"));
    Ok(outcome
        .change("new", new)
        .change("old", target.side(name, old)))
}

#[derive(Args)]
struct ListPresentArgs {
    #[arg(flatten)]
    target: Target,
    /// The users or groups.
    acl_names: Vec<String>,
    #[arg(flatten)]
    grant: Grant,
}

/// Keeps entries for several users or groups in an ACL.
#[state(name = "acl.list_present", needs(GIVE))]
fn list_present(args: ListPresentArgs) -> Result<Outcome> {
    let ListPresentArgs {
        target,
        acl_names,
        grant,
    } = &args;
    let Some(given) = target.give(acl_names, grant)? else {
        return Outcome::succeeded(IN_PLACE).into();
    };
    let (names, list, perms) = (
        acl_names.join(", "),
        json!(acl_names).repr(),
        &grant.perms.text,
    );
    let Some(old) = given.old else {
        let would = format!("New permissions will be applied for {list}: {perms}");
        let outcome = report(would, format!("Applied new permissions for {names}"));
        return Ok(outcome.change("new", target.side(&names, perms)));
    };
    let would = format!("Updated permissions will be applied for {list}: {old} -> {perms}");
    let outcome = report(would, format!("Updated permissions for {list}"));
    Ok((outcome.change("new", target.side(&names, given.new)))
        .change("old", target.side(&names, old.to_string())))
}

#[derive(Args)]
struct AbsentArgs {
    #[arg(flatten)]
    target: Target,
    /// The user or group.
    #[arg(default = "")]
    acl_name: String,
    /// It has no effect: the whole entry goes.
    #[arg(name = "perms")]
    _perms: Option<String>,
    /// Do the same for all below the folder, but links.
    recurse: bool,
}

/// Keeps an entry out of an ACL.
#[state(name = "acl.absent", needs(REMOVE))]
fn absent(args: AbsentArgs) -> Result<Outcome> {
    args.target.remove(&[args.acl_name], args.recurse)
}

#[derive(Args)]
struct ListAbsentArgs {
    #[arg(flatten)]
    target: Target,
    /// The users or groups.
    acl_names: Vec<String>,
    /// Do the same for all below the folder, but links.
    recurse: bool,
}

/// Keeps the entries of several users or groups out of an ACL.
#[state(name = "acl.list_absent", needs(REMOVE))]
fn list_absent(args: ListAbsentArgs) -> Result<Outcome> {
    args.target.remove(&args.acl_names, args.recurse)
}
