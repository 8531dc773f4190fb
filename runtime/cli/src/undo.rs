//! `saltern undo`: put back the files that a job changed.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use saltern_fleet::{Remote, uses_master};
use saltern_machine::journal::{Undone, Verdict};
use saltern_minion::{Minion, Undoing};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::common::Common;
use crate::interrupt::hold;
use crate::journal::Scope;
use crate::query::{self, Answer, Audience, Door, Query};
use crate::report::{Report, cell, table, word};

/// The exit code where something is not as it was before the job: Salt's for a failed state.
const INCOMPLETE: u8 = 2;

/// What `saltern undo` is given.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    order: Order,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    door: Door,
}

/// What to undo, and how.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// The job to undo, or `last`: the minion's own last job that changed something, or with --tenant that tenant's
    jid: String,
    /// Show what would be put back, and change nothing
    #[arg(long)]
    #[serde(default)]
    dry_run: bool,
    /// Then let the services and commands that had reacted to those files react again
    #[arg(long)]
    #[serde(default)]
    react: bool,
    #[command(flatten)]
    #[serde(default)]
    out: Report,
}

/// Runs the command.
pub fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let tenant = args.scope.tenant.as_deref();
    query::run(&args.order, tenant, &args.door, common)
}

impl Query for Order {
    const FUNCTION: &str = saltern_machine::journal::UNDO;

    fn answer(&self, minion: &Minion, audience: Audience<'_>) -> Result<Answer> {
        let job = Scope::of(audience).find_change(minion, &self.jid)?;
        let lacks_reactions = self.react && !job.knows_reactions();
        let job = job.header;
        let (tenant, config) = (job.tenant.as_deref(), minion.config());
        let Undoing { jid, changes, .. } = match audience {
            Audience::Tenant(_, request) => {
                minion.undo_for_tenant(request, &job.jid, self.dry_run, self.react)?
            }
            Audience::Owner(_) if self.react => {
                // The reactions are the tenant's own commands and templates.
                let _hold = tenant.map(|name| hold(minion, name)).transpose()?;
                let master = uses_master(config).then(|| Remote::on_demand(config));
                let master = master.transpose()?.map(|master| Arc::new(master) as _);
                minion.undo_and_react(tenant, &job.jid, self.dry_run, master)?
            }
            Audience::Owner(_) => minion.undo(tenant, &job.jid, self.dry_run)?,
        };
        if lacks_reactions {
            tracing::warn!(
                "The journal of job {} has format {}, which holds no reactions. Restart what reads its files yourself.",
                job.jid,
                job.format
            );
        }
        let is_back = |change: &&Undone| {
            matches!(
                change.verdict,
                Verdict::Restored | Verdict::Unchanged | Verdict::Reacted
            )
        };
        let back = changes.iter().filter(is_back).count();
        let complete = back == changes.len() && !lacks_reactions;

        let data = json!({
            "undone": job.jid, "jid": jid, "dry_run": self.dry_run, "complete": complete, "changes": changes,
        });
        let text = self.out.render(&data, || {
            let row = |change: &Undone| {
                [
                    word(change.verdict),
                    cell(&change.state),
                    change.object.clone(),
                    change.detail.clone(),
                ]
            };
            format!(
                "{}\n{back} of the {} changes of job {} {}.{}",
                table(
                    ["RESULT", "STATE", "OBJECT", "DETAIL"],
                    changes.iter().map(row)
                ),
                changes.len(),
                job.jid,
                if self.dry_run {
                    "would be undone. This was a dry run"
                } else {
                    "are undone"
                },
                jid.as_ref()
                    .map(|jid| format!(" To take that back, undo job {jid}."))
                    .unwrap_or_default(),
            )
        })?;
        let code = if complete { 0 } else { INCOMPLETE };
        Ok(Answer { text, code })
    }
}
