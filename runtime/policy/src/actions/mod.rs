//! Actions: state files of the owner's that a tenant may have applied, with values that the policy bounds.

mod parameter;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use self::parameter::Allowed;
pub use self::parameter::{Parameter, Type};
use crate::denial::yaml_list;
use crate::{Capability, Denial, Grant, Line, Policy, Reason, Request, Warning};

/// How many names a tenant may hold of one action, unless its entry has `max`.
const MAX: u64 = 20;

/// One entry of `actions`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Action {
    /// What it does, in the owner's words.
    pub doc: Option<String>,
    /// Where its `present.sls` and `absent.sls` are.
    pub folder: PathBuf,
    /// Its parameters, `name` among them.
    pub params: BTreeMap<String, Parameter>,
    /// What the tenant is told if the state with this ID fails.
    pub errors: BTreeMap<String, String>,
    pub(crate) line: Line,
}

/// One entry of a tenant's `actions`.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub max: Option<u64>,
    /// What it may give for each parameter, and where that list is.
    pub values: BTreeMap<String, (Line, Vec<Allowed>)>,
    pub line: Line,
}

/// An action, as it is offered to the tenant that holds a grant.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    /// The action's name.
    pub name: &'a str,
    /// The tenant's.
    pub tenant: &'a str,
    /// The action.
    pub action: &'a Action,
    terms: &'a Terms,
    grant: &'a Grant,
}

impl Grant {
    /// The actions that its tenant is offered.
    pub fn offers(&self) -> impl Iterator<Item = Offer<'_>> {
        self.tenant().into_iter().flat_map(move |(tenant, entry)| {
            entry.actions.iter().filter_map(move |(name, terms)| {
                Some(Offer {
                    name,
                    tenant,
                    action: self.policy().actions.get(name)?,
                    terms,
                    grant: self,
                })
            })
        })
    }

    /// The one called `name`. The denial does not tell whether there is such an action.
    pub fn offer(&self, name: &str) -> Result<Offer<'_>, Box<Denial>> {
        self.offers().find(|it| it.name == name).ok_or_else(|| {
            let Some((tenant, _)) = self.tenant() else {
                let denial = self.refuse_action(name, "actions are for tenants".to_owned());
                return denial.with_remedy("call it with --tenant");
            };
            let offered = match Vec::from_iter(self.offers().map(|it| it.name)).join(", ") {
                none if none.is_empty() => "no action".to_owned(),
                names => format!("only {names}"),
            };
            self.refuse_action(name, format!("tenant {tenant} is offered {offered}"))
                .with_remedy(format!("add it under tenants.{tenant}.actions"))
        })
    }

    /// `enforce: false` waives none of these, since what lies behind them is the owner's authority.
    fn refuse_action(&self, what: &str, rule: String) -> Box<Denial> {
        let object = format!("the action {what}");
        let request = Request::name(Capability::Call, &object);
        self.deny(&request, Reason::Protected, rule)
    }
}

impl<'a> Offer<'a> {
    /// How many names the tenant may hold.
    pub fn max(&self) -> u64 {
        self.terms.max.unwrap_or(MAX)
    }

    /// The narrowest list of what may be given for `parameter`, if there is one.
    pub fn values(&self, parameter: &str) -> Option<Vec<&'a str>> {
        let (_, list) = self.lists(parameter).next()?;
        Some(list.iter().map(|it| it.text.as_str()).collect())
    }

    /// Decides whether `parameter` may be `value`, which is of its type.
    pub fn check(&self, parameter: &str, kind: Type, value: &str) -> Result<(), Box<Denial>> {
        let allows = |list: &[Allowed]| list.iter().any(|it| kind.meets(&it.text, value));
        let Some((key, list)) = self.lists(parameter).find(|(_, list)| !allows(list)) else {
            return Ok(());
        };
        let listed = Vec::from_iter(list.iter().map(|it| it.text.as_str()));
        let rule = format!("that is limited to {}", yaml_list(listed.iter().copied()));
        let remedy = format!("set {key}: {}", yaml_list([listed, vec![value]].concat()));
        Err(self.refuse(parameter, value, rule).with_remedy(remedy))
    }

    /// A denial of `value` for `parameter`.
    pub fn refuse(&self, parameter: &str, value: &str, rule: String) -> Box<Denial> {
        let what = format!("{} with {parameter}={value}", self.name);
        self.grant.refuse_action(&what, rule)
    }

    /// The tenant's list and the action's, each with its key in the policy.
    fn lists(&self, parameter: &str) -> impl Iterator<Item = (String, &'a [Allowed])> + use<'a> {
        let Self { name, tenant, .. } = self;
        let own = self.terms.values.get(parameter).map(|(_, list)| {
            let key = format!("tenants.{tenant}.actions.{name}.{parameter}");
            (key, list.as_slice())
        });
        let common = self.action.params.get(parameter).and_then(|it| {
            let key = format!("actions.{name}.params.{parameter}.values");
            Some((key, it.values.as_deref()?))
        });
        own.into_iter().chain(common)
    }
}

impl Policy {
    /// Every action.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.values()
    }

    /// The one called `name`.
    pub fn action(&self, name: &str) -> Option<&Action> {
        self.actions.get(name)
    }

    /// A warning for each action in which `fault` finds one.
    pub fn unusable_actions(&self, fault: impl Fn(&Action) -> Option<String>) -> Vec<Warning> {
        let warning = |(name, action): (&String, &Action)| {
            Some(Warning {
                line: action.line.clone(),
                message: format!("actions.{name} cannot be used: {}", fault(action)?),
            })
        };
        self.actions.iter().filter_map(warning).collect()
    }
}
