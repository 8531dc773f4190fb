//! The names that each tenant holds: one file for each tenant, changed only during the [turn](super::turn).
//!
//! It is `{format, actions: {ACTION: {NAME: {arguments, claims}}}}` in the wire form.

use saltern_formats::wire;
use saltern_machine::Call;
use saltern_policy::{Offer, Type};
use saltern_store::{Folder, OwnFile};
use saltern_value::{Dict, Value, dict};

use super::Wish;
use super::values::Values;
use crate::Config;
use crate::error::{Error, Result};

const FORMAT: i128 = 1;

/// What one tenant holds.
pub(super) struct Held {
    shelf: Folder,
    file: OwnFile,
    actions: Dict,
}

/// How it holds one name.
#[derive(Clone, PartialEq)]
pub(super) struct Holding(Value);

impl Holding {
    pub fn of(values: &Values) -> Self {
        let claims = (values.claims.iter()).map(|(_, kind, value)| claim(*kind, value));
        let claims: Value = claims.collect();
        Self(dict! { "arguments" => values.arguments.clone(), "claims" => claims }.into())
    }

    /// Its arguments, for the journal.
    pub fn to_text(&self) -> String {
        wire::encode(&self.0.get("arguments").unwrap_or_default())
    }
}

fn claim(kind: Type, value: &str) -> Value {
    format!("{} {value}", kind.name()).into()
}

impl Held {
    pub fn read(config: &Config, tenant: &str) -> Result<Self> {
        Self::on(super::folder(config).part("held"), tenant)
    }

    fn on(shelf: Folder, tenant: &str) -> Result<Self> {
        let file = shelf.file(tenant);
        let bytes = (file.read()).map_err(|error| Error::file("read", &file.path(), error))?;
        let actions = bytes.map_or(Some(Dict::new()), |bytes| {
            let whole = wire::decode(&String::from_utf8_lossy(&bytes)).ok()?;
            let is_known = whole.get("format")?.as_int() == Some(FORMAT);
            whole.get("actions")?.into_dict().filter(|_| is_known)
        });
        let actions = actions.ok_or_else(|| {
            Error::Failed(format!(
                "{} is damaged, or is not of format {FORMAT}. The host's owner can remove it",
                file.path().display()
            ))
        })?;
        Ok(Self {
            shelf,
            file,
            actions,
        })
    }

    fn names(&self, action: &str) -> Dict {
        (self.actions.get(action).and_then(Value::into_dict)).unwrap_or_default()
    }

    /// The arguments for each name that it holds of `action`.
    pub fn of(&self, action: &str) -> Dict {
        let names = self.names(action).iter();
        (names.map(|(name, holding)| (name, holding.get("arguments")))).collect()
    }

    pub fn get(&self, action: &str, name: &str) -> Option<Holding> {
        self.names(action).get(name).map(Holding)
    }

    pub fn set(&mut self, action: &str, name: &str, holding: Option<Holding>) -> Result<()> {
        if self.get(action, name) == holding {
            return Ok(());
        }
        let names = self.names(action);
        match holding {
            Some(Holding(holding)) => names.insert(name, holding),
            None => names.remove(name),
        };
        self.actions.insert(action, names);
        let whole = dict! { "format" => FORMAT, "actions" => self.actions.clone() };
        (self
            .file
            .write(wire::encode(&whole.into()).as_bytes(), 0o600))
        .map_err(|error| Error::file("write", &self.file.path(), error))
    }

    /// Refuses one name too many, and what another tenant still holds from an earlier policy.
    pub fn check_room(
        &self,
        call: &Call,
        offer: &Offer<'_>,
        values: &Values,
        wish: Wish,
    ) -> Result<()> {
        let (own, max) = (self.get(offer.name, &values.name), offer.max());
        let Offer { name, tenant, .. } = offer;
        if wish == Wish::Present && own.is_none() && self.names(name).len() as u64 >= max {
            let rule = format!("tenant {tenant} may hold {max} of its names, and does");
            let remedy = format!("remove one, or raise tenants.{tenant}.actions.{name}.max");
            let denial = offer.refuse("name", &values.name, rule);
            return Err(call.refuse(denial.with_remedy(remedy)).into());
        }
        if values.claims.is_empty() || own == Some(Holding::of(values)) {
            return Ok(());
        }
        for other in self
            .shelf
            .names()
            .iter()
            .filter(|it| it != tenant && saltern_policy::is_name(it))
        {
            let theirs = Self::on(self.shelf.clone(), other)?.claims();
            let mut claims = values.claims.iter();
            if let Some((parameter, _, value)) =
                claims.find(|it| theirs.contains(&claim(it.1, &it.2)))
            {
                let denial =
                    offer.refuse(parameter, value, "another tenant still holds that".into());
                let remedy = "have the host's owner remove that tenant's, with action.remove";
                return Err(call.refuse(denial.with_remedy(remedy)).into());
            }
        }
        Ok(())
    }

    fn claims(&self) -> Vec<Value> {
        let holdings =
            (self.actions.values().filter_map(Value::into_dict)).flat_map(|it| it.values());
        let lists = holdings.filter_map(|holding| holding.get("claims")?.items());
        lists.flatten().collect()
    }
}
