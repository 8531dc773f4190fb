//! `sdb`: values that are kept outside the configuration.

use saltern_config::sdb::Uri;
use saltern_sandbox::Data;
use saltern_value::Value;

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};

/// What Salt makes a secret of, unless it is told otherwise.
const CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)";

const MAX_LENGTH: i128 = 1 << 16;

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "get(uri, strict=)",
        "The value at sdb://profile/key. Anything else stands for itself, or with strict is an error.\n\n\
         For each function of sdb, a module must be allowed the option that is named as the profile is.",
        get,
    )
    .needs(&[]),
    native(
        "set(uri, value)",
        "Stores a value at sdb://profile/key. Anything else gives False.",
        |caller, args| change(caller, args, "set", Some(args.value("value"))),
    )
    .needs(&[]),
    native(
        "delete(uri)",
        "Removes the value at sdb://profile/key. Anything else gives False.",
        |caller, args| change(caller, args, "delete", None),
    )
    .needs(&[]),
    native(
        "get_or_set_hash(uri, length=, chars=)",
        "The value at sdb://profile/key. If there is none, it first stores a random text of 8 characters.",
        get_or_set_hash,
    )
    .needs(&[]),
];

/// The argument `uri`, if it is one. The caller chose it, and so must be allowed its profile.
fn chosen(caller: &Caller, args: &Args) -> Result<Option<String>> {
    let text = args.text("uri", "");
    let Some(uri) = Uri::parse(&text) else {
        return Ok(None);
    };
    caller.check_data(Data::Options, uri.profile, "")?;
    Ok(Some(text.to_string()))
}

fn get(caller: &Caller, args: &Args) -> Result<Value> {
    let uri = args.value("uri");
    match chosen(caller, args)?.filter(|text| caller.sdb_location(text).is_some()) {
        Some(text) => caller.sdb_get(&text),
        None if args.flag("strict", false) => Err(Error::Arguments(format!(
            "{uri} is not sdb://profile/key with a profile of the minion's config"
        ))),
        None => Ok(uri),
    }
}

fn change(caller: &Caller, args: &Args, action: &str, value: Option<Value>) -> Result<Value> {
    let text = chosen(caller, args)?.unwrap_or_default();
    (caller.sdb_location(&text))
        .map_or(Ok(false.into()), |at| caller.ask_driver(&at, action, value))
}

fn get_or_set_hash(caller: &Caller, args: &Args) -> Result<Value> {
    if chosen(caller, args)?.is_none() {
        return Ok(false.into());
    }
    // Salt's answer would be the URI, which would then serve as a password.
    args.0.insert("strict", true);
    let known = get(caller, args)?;
    if !known.is_none() {
        return Ok(known);
    }
    let characters = Vec::from_iter(args.text("chars", CHARACTERS).chars());
    let length = args.get("length").map_or(Some(8), |it| it.as_int());
    let length = length.filter(|it| (1..=MAX_LENGTH).contains(it) && !characters.is_empty());
    let length = length.ok_or_else(|| {
        Error::Arguments(format!(
            "length must be from 1 to {MAX_LENGTH}, and chars must not be empty"
        ))
    })?;
    let pick = |_| {
        let mut bytes = [0; 8];
        openssl::rand::rand_bytes(&mut bytes).map_err(Error::failed)?;
        Ok(characters[(u64::from_le_bytes(bytes) % characters.len() as u64) as usize])
    };
    let made = Value::from((0..length).map(pick).collect::<Result<String>>()?);
    change(caller, args, "set", Some(made.clone()))?;
    Ok(made)
}
