//! Paths as text, and the names of users and groups.

use saltern_sdk::{Value, context, file, function, path};

/// All of a path but its last part.
#[function]
fn dirname(
    /// The path.
    path: String,
) -> String {
    path::dirname(&path).into()
}

/// The last part of a path.
#[function]
fn basename(
    /// The path.
    path: String,
) -> String {
    path::basename(&path).into()
}

/// Joins paths. An absolute one starts again.
#[function]
fn join(
    /// The paths.
    #[arg(variadic)]
    parts: Vec<String>,
) -> String {
    parts
        .iter()
        .fold(String::new(), |joined, part| path::join(&joined, part))
}

/// A path without `.`, `..` and needless slashes.
#[function]
fn normpath(
    /// The path.
    path: String,
) -> String {
    path::normalize(&path)
}

/// The name of the folder above: `..`.
#[function]
fn pardir() -> &'static str {
    ".."
}

/// A user's number, or `''` if there is no such user.
#[function]
fn user_to_uid(
    /// The user. By default, the minion's.
    user: Option<String>,
) -> Value {
    let number = |user: String| {
        user.parse()
            .ok()
            .or_else(|| Some(file::find_user(&user)?.uid))
    };
    user.map_or(Some(context::current().uid), number)
        .map_or("".into(), Value::from)
}

/// A group's number, or `''` if there is no such group.
#[function]
fn group_to_gid(
    /// The group.
    group: Option<String>,
) -> Value {
    let number = |group: String| {
        group
            .parse()
            .ok()
            .or_else(|| Some(file::find_group(&group)?.gid))
    };
    group.and_then(number).map_or("".into(), Value::from)
}

/// A user's name, or the number if it has none.
#[function]
fn uid_to_user(
    /// The number.
    uid: u32,
) -> Value {
    name_or_number(file::find_user(&uid.to_string()).map(|user| user.name), uid)
}

/// A group's name, or the number if it has none.
#[function]
fn gid_to_group(
    /// The number, or a name.
    gid: String,
) -> Value {
    file::find_group(&gid).map_or_else(|| group_to_gid(Some(gid)), |group| group.name.into())
}

/// How Salt shows an owner.
pub fn name_or_number(name: Option<String>, number: u32) -> Value {
    name.map_or(number.into(), Value::from)
}
