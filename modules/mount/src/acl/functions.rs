//! The `acl` execution functions.

use saltern_sdk::file::{self, AclSubject, Metadata};
use saltern_sdk::process::Command;
use saltern_sdk::{Args, Map, Needs, Result, Value, bail, function, json, needs};

use super::{AclType, Entries, Item, Permissions, effective, save};

const CHANGE: Needs = needs![write("{args[]}"), write("{args[]}/**", when = "recursive")];

#[derive(Args)]
struct Paths {
    /// The files and folders.
    #[arg(variadic)]
    args: Vec<String>,
    /// Do the same for all below them, but links.
    recursive: bool,
}

impl Paths {
    fn each(&self, mut visit: impl FnMut(Item) -> Result<()>) -> Result<()> {
        if self.args.is_empty() {
            bail!("You need to specify at least one file or directory to work with!");
        }
        (self.args.iter()).try_for_each(|path| Item::each(path, self.recursive, &mut visit))
    }

    /// Saves the items of which `edit` says that it has changed them.
    fn edit(&self, edit: impl Fn(&mut Item) -> Result<bool>) -> Result<bool> {
        let mut items = Vec::new();
        self.each(|mut item| {
            edit(&mut item).map(|is_edited| items.extend(is_edited.then_some(item)))
        })?;
        save(&items).map(|()| true)
    }
}

fn user(uid: u32) -> String {
    file::find_user(&uid.to_string()).map_or(uid.to_string(), |it| it.name)
}

fn group(gid: u32) -> String {
    file::find_group(&gid.to_string()).map_or(gid.to_string(), |it| it.name)
}

fn describe(entries: &Entries, found: &Metadata) -> Map {
    let mut all = Map::new();
    for &(subject, _) in entries {
        let (kind, name) = match subject {
            AclSubject::Owner => ("user", user(found.uid)),
            AclSubject::User(uid) => ("user", user(uid)),
            AclSubject::OwningGroup => ("group", group(found.gid)),
            AclSubject::Group(gid) => ("group", group(gid)),
            AclSubject::Mask => ("mask", String::new()),
            AclSubject::Other => ("other", String::new()),
        };
        let bits = effective(entries, subject).unwrap_or(0);
        let permissions =
            json!({"read": bits & 4 != 0, "write": bits & 2 != 0, "execute": bits & 1 != 0});
        if let Value::Array(list) = all.entry(kind).or_insert(json!([])) {
            list.push(json!({name: {"permissions": permissions, "octal": bits}}));
        }
    }
    all
}

/// The ACLs of files, with the permissions that the mask leaves.
#[function(
    name = "acl.getfacl",
    needs(stat("{args[]}"), read("{args[]}/**", when = "recursive"))
)]
fn getfacl(args: Paths) -> Result<Map> {
    let mut all = Map::new();
    args.each(|item| {
        let Some(found) = file::stat(&item.path, item.follow)? else {
            return Ok(());
        };
        let comment =
            json!({"file": item.path, "owner": user(found.uid), "group": group(found.gid)});
        let mut described = Map::from_iter([("comment".to_owned(), comment)]);
        described.extend(describe(&item.acl.access, &found));
        let mut flags = String::new();
        for (bit, name, letter) in [
            (0o4000, "suid", 's'),
            (0o2000, "sgid", 's'),
            (0o1000, "sticky", 't'),
        ] {
            let is_set = found.mode & bit != 0;
            flags.push(if is_set { letter } else { '-' });
            described.extend(is_set.then(|| (name.to_owned(), true.into())));
        }
        if flags != "---" {
            described["comment"]["flags"] = flags.into();
        }
        if !item.acl.default.is_empty() {
            described.insert(
                "defaults".into(),
                describe(&item.acl.default, &found).into(),
            );
        }
        all.insert(item.path, described.into());
        Ok(())
    })?;
    Ok(all)
}

#[derive(Args)]
struct Named {
    /// `user`, `group`, `mask` or `other`, which `default:` or `d:` may precede.
    acl_type: AclType,
    /// The user or group. Without one, it is the file's own.
    #[arg(default = "")]
    acl_name: String,
}

#[derive(Args)]
struct ModifyArgs {
    #[arg(flatten)]
    entry: Named,
    /// The permissions, such as `rw` or `rwX`.
    #[arg(default = "")]
    perms: Permissions,
    #[arg(flatten)]
    paths: Paths,
    /// It has no effect: a failure is always an error.
    #[arg(name = "raise_err")]
    _raise_err: bool,
}

/// Adds an entry to ACLs, or changes it.
#[function(
    name = "acl.modfacl",
    needs(CHANGE, chown("{args[]}"), chown("{args[]}/**", when = "recursive"))
)]
fn modfacl(args: ModifyArgs) -> Result<bool> {
    let kind = &args.entry.acl_type;
    let subject = kind.existing(&args.entry.acl_name)?;
    args.paths.edit(|item| {
        Ok(item
            .takes(kind)?
            .then(|| item.set(kind, subject, &args.perms))
            .is_some())
    })
}

#[derive(Args)]
struct DeleteArgs {
    #[arg(flatten)]
    entry: Named,
    #[arg(flatten)]
    paths: Paths,
}

/// Removes an entry from ACLs.
#[function(name = "acl.delfacl", needs(CHANGE))]
fn delfacl(args: DeleteArgs) -> Result<bool> {
    let kind = &args.entry.acl_type;
    let subject = kind.subject(&args.entry.acl_name);
    (args.paths).edit(|item| subject.map_or(Ok(false), |subject| item.remove(kind, subject)))
}

/// Removes all that ACLs give beyond the mode.
#[function(name = "acl.wipefacls", needs(CHANGE))]
fn wipefacls(args: Paths) -> Result<bool> {
    args.edit(|item| {
        let is_extended = item.acl.access.len() > 3 || !item.acl.default.is_empty();
        item.wipe();
        Ok(is_extended)
    })
}

/// The version of `getfacl`, which the other functions do without.
#[function(name = "acl.version", needs(probe("getfacl", "--version")))]
fn version() -> Result<String> {
    let said = Command::new("getfacl").arg("--version").read()?;
    Ok(said
        .split_whitespace()
        .nth(1)
        .unwrap_or_default()
        .to_owned())
}
