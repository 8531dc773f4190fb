//! `saltern policy explain`: whether something is allowed, and by which rule.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use saltern_minion::Minion;
use saltern_policy::{Access, Capability, Object, Permit, Verb};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::common::Common;
use crate::query::{self, Answer, Audience, Door, Query};
use crate::report::Report;

/// What the command is given.
#[derive(clap::Args)]
pub struct Args {
    /// Ask for a job of this tenant [default: one of the minion's own]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    #[command(flatten)]
    door: Door,
    #[command(flatten)]
    question: Question,
}

/// What it asks.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// What would be done
    #[arg(value_parser = capability())]
    capability: Capability,
    /// What it would be done to: a path, function, package, URL or command line
    object: Option<String>,
    /// Ask for this module or library. Its manifest may allow less
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The mode that the path would get, such as 0644
    #[arg(long, value_parser = |text: &str| u32::from_str_radix(text, 8))]
    mode: Option<u32>,
    /// What would be done to a service [default: everything]
    #[arg(long, value_parser = verb())]
    verb: Option<Verb>,
    #[command(flatten)]
    #[serde(default)]
    out: Report,
}

fn capability() -> impl TypedValueParser<Value = Capability> {
    PossibleValuesParser::new(Capability::ALL.iter().map(|capability| capability.name()))
        .map(|name| Capability::from_name(&name).expect("it is one of the possible values"))
}

fn verb() -> impl TypedValueParser<Value = Verb> {
    PossibleValuesParser::new(Verb::ALL.map(Verb::name))
        .map(|name| Verb::from_name(&name).expect("it is one of the possible values"))
}

/// Runs the command.
pub fn run(args: &Args, common: &Common) -> Result<ExitCode> {
    query::run(&args.question, args.tenant.as_deref(), &args.door, common)
}

impl Query for Question {
    const FUNCTION: &str = "explain";

    fn answer(&self, minion: &Minion, audience: Audience<'_>) -> Result<Answer> {
        let capability = self.capability;
        let access = Access::new(capability, self.object.as_deref().unwrap_or_default())
            .with_verb(self.verb);
        let object = access.request().object;
        let is_bare = matches!(object, Object::None);
        ensure!(
            is_bare == self.object.is_none(),
            "{capability} takes {} object",
            if is_bare { "no" } else { "an" }
        );
        ensure!(
            self.mode.is_none() || matches!(object, Object::Path(_)),
            "--mode goes only with a path"
        );
        ensure!(
            self.verb.is_none() || capability == Capability::Service,
            "--verb goes only with service"
        );
        let is_served = matches!(audience, Audience::Tenant(..));
        ensure!(
            !is_served || self.module.is_none(),
            "--module is for the host's owner: a tenant is told only of its own entry"
        );

        let mut answer = minion.explain(
            audience.tenant(),
            self.module.as_deref(),
            &access,
            self.mode,
        )?;
        if is_served && let Ok(permits) = &mut answer {
            // The first is the tenant's own, and the rest are the minion's.
            permits.truncate(1);
        }
        let waived = answer
            .as_ref()
            .is_err_and(|denial| denial.is_waivable() && !minion.policy().enforces());
        let data = match &answer {
            Ok(permits) => json!({"allowed": true, "because": permits}),
            Err(denial) => {
                json!({"allowed": false, "rule": denial.rule, "remedy": denial.remedy, "waived": waived})
            }
        };
        let reason = |permit: &Permit| match &permit.line {
            Some(line) => format!("\n  {} ({line})", permit.rule),
            None => format!("\n  {}", permit.rule),
        };
        let text = self.out.render(&data, || match &answer {
            Ok(permits) => format!("Allowed:{}", String::from_iter(permits.iter().map(reason))),
            Err(denial) if waived => {
                format!("{denial}\nThe policy is not enforced, so a job would go on.")
            }
            Err(denial) => denial.to_string(),
        })?;
        let code = if answer.is_ok() { 0 } else { super::NO };
        Ok(Answer { text, code })
    }
}
