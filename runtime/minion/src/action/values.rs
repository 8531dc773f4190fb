//! From what a tenant gives to what an action may be told.

use std::path::Path;

use saltern_machine::{Call, file};
use saltern_policy::{Capability, Offer, Request, Type};
use saltern_value::{Dict, Value};

use super::held::Held;
use super::{Ask, Wish};
use crate::error::{Error, Result};

/// The most bytes of a `pem` file.
const MAX_PEM: u64 = 64 << 10;

/// The arguments of one call, each of its parameter's type and within the tenant's bounds.
#[derive(Default)]
pub(super) struct Values {
    /// The parameter `name`.
    pub name: String,
    /// As the tenant would give them again.
    pub arguments: Dict,
    /// As the action gets them.
    pub params: Dict,
    /// The parameters whose values no other tenant may hold: each one's name, type and value.
    pub claims: Vec<(String, Type, String)>,
    /// The copy of each `pem` file, by its name below `salt://`.
    pub copies: Vec<(String, String)>,
    /// A file that a dry run lacks, and that an earlier state may make.
    pub awaited: Option<String>,
}

impl Values {
    /// Files are reached with the tenant's `call`, so a link or a hard link gives no more than its grant.
    pub fn check(call: &Call, offer: &Offer<'_>, ask: &Ask<'_>, held: &Held) -> Result<Self> {
        let params = &offer.action.params;
        let mut given = ask.arguments.keys().map(|name| name.to_str());
        if let Some(stray) = given.find(|name| !params.contains_key(&**name)) {
            let known = Vec::from_iter(params.keys().map(String::as_str)).join(", ");
            return Err(Error::Arguments(format!(
                "The action {} has no parameter {:?}. It takes {known}",
                offer.name, &*stray
            )));
        }
        let mut values = Self::default();
        for (name, parameter) in params {
            let wrong = |fault: &str| {
                let action = offer.name;
                Error::Arguments(format!(
                    "The parameter {name} of the action {action} {fault}"
                ))
            };
            let text = match ask.arguments.get(name.as_str()).unwrap_or_default() {
                // So that one state can be switched between the two.
                _ if ask.wish == Wish::Absent && name != "name" => continue,
                Value::None => (parameter.default.clone()).ok_or_else(|| wrong("is missing"))?,
                scalar @ (Value::Str(_) | Value::Int(_) | Value::Bool(_)) => scalar.to_string(),
                other => return Err(wrong(&format!("cannot be a {}", other.type_name()))),
            };
            let kind = parameter.kind;
            let read = |text: &str| {
                let value = kind.read(text);
                value.map_err(|form| wrong(&format!("must be {form}, and is {text:?}")))
            };
            let argument = read(&text)?;
            let value = match kind {
                Type::Path | Type::Pem => {
                    read(&file::resolve(call, Path::new(&text))?.to_string_lossy())?
                }
                _ => argument.clone(),
            };
            let text = value.to_string();
            // A tenant may give back a name that is no longer among its own.
            if ask.wish == Wish::Present || held.get(offer.name, &text).is_none() {
                call.enforce(offer.check(name, kind, &text))?;
            }
            let value = match kind {
                Type::Path => {
                    call.check_bounds(&Request::path(Capability::Write, Path::new(&text)))?;
                    value
                }
                Type::Pem => values.copy(call, name, text.clone(), ask.test)?,
                _ => value,
            };
            if kind.is_exclusive() {
                values.claims.push((name.clone(), kind, text.clone()));
            }
            if name == "name" {
                values.name = text;
            }
            values.arguments.insert(name, argument);
            values.params.insert(name, value);
        }
        Ok(values)
    }

    /// Reads the file for the parameter `name` once, so that nothing that later happens to it matters.
    fn copy(&mut self, call: &Call, name: &str, path: String, test: bool) -> Result<Value> {
        let content = match file::open(call, Path::new(&path)) {
            Err(error) if test && error.is_not_found() => {
                self.awaited = Some(path);
                return Ok(Value::None);
            }
            content => content?,
        };
        let unfit = |why| Error::Arguments(format!("{path} will not do as {name}: it {why}"));
        if content.size() > MAX_PEM {
            return Err(unfit("is larger than 64 KiB"));
        }
        let blocks = pem_blocks(&String::from_utf8_lossy(&content.bytes(call)?))
            .ok_or_else(|| unfit("is not in PEM form, or is encrypted"))?;
        let copy = format!("given/{name}.pem");
        let source = format!("salt://{copy}");
        self.copies.push((copy, blocks));
        Ok(source.into())
    }
}

/// The PEM blocks of `text` and nothing else, if it has some and all are whole and plain.
fn pem_blocks(text: &str) -> Option<String> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let is_label = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ';
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut blocks = String::new();
    while let Some(label) = lines.find_map(|line| line.strip_prefix("-----BEGIN ")) {
        let label = (label.strip_suffix("-----"))
            .filter(|label| label.chars().all(is_label) && !label.contains("ENCRYPTED"))?;
        let end = format!("-----END {label}-----");
        blocks += &format!("-----BEGIN {label}-----\n");
        loop {
            match lines.next()? {
                "" => {}
                line if line == end => break,
                line if line.chars().all(is_base64) => blocks.extend([line, "\n"]),
                _ => return None,
            }
        }
        blocks.extend([&end, "\n"]);
    }
    (!blocks.is_empty()).then_some(blocks)
}
