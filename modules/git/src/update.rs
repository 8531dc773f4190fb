//! `git.latest` on a checkout that exists.

use std::collections::BTreeSet;

use saltern_sdk::{Outcome, Result, bail, context};

use crate::checkout::Report;
use crate::latest::{Latest, Reset};
use crate::remote::Refs;
use crate::repository::Repository;
use crate::revision::{Kind, Revision, short};

/// How a branch gets to the wanted commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    FastForward,
    HardReset,
}

/// A checkout as it was found, and where it should be.
pub struct Update<'a> {
    args: &'a Latest,
    wanted: &'a Revision,
    refs: &'a Refs,
    repository: Repository<'a>,
    head: Option<String>,
    branch: Option<String>,
    /// The branch to change to, if any, and whether it is a new one.
    switch: Option<(&'a str, bool)>,
    /// Where the branch that must move is. A new one starts where it should be.
    base: Option<String>,
    is_dirty: bool,
    /// Whether the wanted commit is here, under its name.
    is_fetched: bool,
}

impl<'a> Update<'a> {
    pub fn observe(args: &'a Latest, wanted: &'a Revision, refs: &'a Refs) -> Result<Self> {
        let repository = args.checkout.repository();
        // First, so that a repository that git refuses to open fails with git's reason.
        let branches = repository.refs("heads")?;
        let (head, branch) = (repository.commit("HEAD")?, repository.branch()?);
        let other = args
            .branch
            .as_ref()
            .filter(|&name| Some(name) != branch.as_ref());
        let switch = other.map(|name| (name.as_str(), !branches.contains(name)));
        let base = match switch {
            None => head.clone(),
            Some((_, true)) => Some(wanted.id.clone()),
            Some((name, false)) => repository.commit(&format!("refs/heads/{name}"))?,
        };
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "--untracked-files=no",
            "--ignore-submodules=untracked",
        ];
        let is_dirty = !repository.run(&status)?.is_empty();
        let local = repository.commit(&wanted.local_name)?;
        let is_fetched = wanted.is(local.as_deref());
        if let Some(local) = local
            .filter(|_| wanted.kind == Kind::Tag && !is_fetched && args.force_reset == Reset::Never)
        {
            bail!(
                "'{}' is a tag, but the remote SHA1 for this tag ({}) doesn't match the local SHA1 ({}). Set \
                 'force_reset' to True to force this update.",
                args.rev,
                short(&wanted.id),
                short(&local)
            );
        }
        Ok(Self {
            args,
            wanted,
            refs,
            repository,
            head,
            branch,
            switch,
            base,
            is_dirty,
            is_fetched,
        })
    }

    pub fn converge(&self, report: &mut Report) -> Result<Outcome> {
        let target = self.repository.folder;
        if self.is_dirty && self.is_there() {
            if self.args.force_reset != Reset::Always {
                return Ok(Outcome::succeeded(format!(
                    "Repository {target} is up-to-date, but with uncommitted changes. Set 'force_reset' to True to \
                     purge uncommitted changes."
                )));
            }
            if context::is_test() {
                report.change("forced update", true);
                return Ok(Outcome::pending(format!(
                    "{target} is up-to-date, but with uncommitted changes. Since 'force_reset' is set to True, these \
                     local changes would be reset. To only reset when there are changes in the remote repository, set \
                     'force_reset' to 'remote-changes'."
                )));
            }
        }
        if self.is_fetched && self.stays() {
            return Ok(self.stayed());
        }
        // What can be refused before fetching is, so that a dry run says so too.
        let is_decided = self.is_fetched || self.is_dirty && self.args.force_reset == Reset::Never;
        let route = (is_decided && !self.stays())
            .then(|| self.route())
            .transpose()?;
        self.args.set_remote(report)?;
        if context::is_test() {
            return self.predict(route, report);
        }
        if self.sync_tags(report)? || !self.is_fetched {
            if self.args.fetch()? {
                report.step(format!(
                    "{} was fetched, resulting in updated refs",
                    self.args.checkout.name
                ));
            }
            if self.repository.commit(&self.wanted.id)?.is_none() {
                bail!(
                    "Fetch did not successfully retrieve rev '{}' from {}",
                    self.args.rev,
                    self.args.checkout.name
                );
            }
        }
        if self.stays() {
            return Ok(self.stayed());
        }
        self.advance(route.map_or_else(|| self.route(), Ok)?, report)?;
        if self.args.submodules {
            self.args.checkout.update_submodules()?;
        }
        self.args.conclude(self.head.as_deref(), report)
    }

    fn is_there(&self) -> bool {
        self.wanted.is(self.head.as_deref())
    }

    /// Whether `update_head` holds it back.
    fn stays(&self) -> bool {
        !self.is_there() && !self.args.update_head && self.switch.is_none()
    }

    fn stayed(&self) -> Outcome {
        Outcome::succeeded(format!(
            "{} is already present and local HEAD ({}) does not match, but update_head=False. HEAD has not been \
             updated locally.",
            self.wanted.label.replace("remote HEAD", "Remote head"),
            abbreviate(&self.head)
        ))
    }

    /// The way to the wanted commit. It is an error if that loses work which may not be lost.
    fn route(&self) -> Result<Route> {
        let is_ahead = match &self.base {
            Some(base) => self
                .repository
                .ask(&["merge-base", "--is-ancestor", base, &self.wanted.id])?
                .is_some(),
            None => true,
        };
        match self.args.force_reset {
            Reset::Never if self.is_dirty || !is_ahead => Err(self.refusal().into()),
            Reset::Always if self.is_dirty && self.is_fetched => Ok(Route::HardReset),
            _ if is_ahead => Ok(Route::FastForward),
            _ => Ok(Route::HardReset),
        }
    }

    fn refusal(&self) -> String {
        let (from, to) = (abbreviate(&self.base), short(&self.wanted.id));
        let from = if self.is_dirty && from != to {
            format!("from {from} ")
        } else {
            String::new()
        };
        let after = self
            .switch
            .map(|(name, _)| format!(" (after checking out local branch '{name}')"));
        let reason = if self.is_dirty {
            "there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this update and \
             discard these changes."
        } else {
            "this is not a fast-forward merge. Set 'force_reset' to True to force this update."
        };
        let rev = &self.args.rev;
        let is_elsewhere = self.wanted.kind == Kind::Branch
            && self.args.branch.is_none()
            && self.branch.as_ref() != Some(rev);
        let hint = is_elsewhere.then(|| {
            format!(" To follow '{rev}' on a local branch of its own, set 'branch' to '{rev}'.")
        });
        format!(
            "Repository would be updated {from}to {to}{}, but {reason}{}",
            after.unwrap_or_default(),
            hint.unwrap_or_default()
        )
    }

    fn predict(&self, route: Option<Route>, report: &mut Report) -> Result<Outcome> {
        let Revision { id, label, .. } = self.wanted;
        let (from, to) = (abbreviate(&self.head), short(id));
        let verb = match route {
            Some(Route::FastForward) => "fast-forwarded",
            Some(Route::HardReset) => "hard-reset",
            None => "updated",
        };
        if !self.is_fetched {
            report.step(format!("Remote '{}' would be fetched", self.args.remote));
        }
        match self.switch {
            Some((name, true)) => report.step(format!(
                "New branch '{name}' would be checked out, with {label} as a starting point"
            )),
            Some((name, false)) => report.step(format!(
                "Branch '{name}' would be checked out and {verb} to {to}"
            )),
            None if self.stays() => {
                report.step(format!(
                    "Local HEAD ({from}) does not match {label} but update_head=False, HEAD would not be updated locally"
                ));
                return Ok(Outcome::succeeded(report.summary()));
            }
            None if self.is_there() => {}
            None => report.step(format!("Repository would be {verb} from {from} to {to}")),
        }
        let upstream = self
            .repository
            .upstream(self.switch.map_or("HEAD", |(name, _)| name))?;
        if let Some(tracking) = self.wanted.tracking(upstream.as_deref()) {
            report.step(format!("Tracking branch would be {}", tracking.effect));
        }
        if self.is_there() {
            return Ok(self.args.up_to_date(report));
        }
        report.moved("revision", self.head.as_deref(), id);
        Ok(Outcome::pending(report.summary()))
    }

    /// Deletes the tags that the remote lacks, and says whether it has new ones to fetch.
    fn sync_tags(&self, report: &mut Report) -> Result<bool> {
        let local = BTreeSet::from_iter(self.repository.refs("tags")?);
        let names = self
            .refs
            .keys()
            .filter_map(|name| name.strip_prefix("refs/tags/"));
        let remote = BTreeSet::from_iter(
            names
                .filter(|name| !name.ends_with("^{}"))
                .map(str::to_owned),
        );
        let new = Vec::from_iter(remote.difference(&local).cloned());
        let has_new = self.args.fetch_tags && !new.is_empty();
        if has_new {
            report.change("new_tags", new);
        }
        let gone = Vec::from_iter(local.difference(&remote).cloned());
        if self.args.sync_tags && !gone.is_empty() {
            for tag in &gone {
                self.repository.run(&["tag", "--delete", "--", tag])?;
            }
            report.step(format!(
                "The following tags were removed from the local checkout: {}",
                gone.join(", ")
            ));
            report.change("deleted_tags", gone);
        }
        Ok(has_new)
    }

    fn change_branch(&self, name: &str, is_new: bool, report: &mut Report) -> Result<()> {
        let Latest {
            checkout,
            force_checkout,
            ..
        } = self.args;
        if self.is_dirty && !force_checkout {
            bail!(
                "Local branch '{}' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.",
                self.branch.as_deref().unwrap_or("HEAD")
            );
        }
        if is_new {
            checkout.switch(&self.wanted.local_name, Some(name), *force_checkout)?;
            report.step(format!(
                "New branch '{name}' was checked out, with {} as a starting point",
                self.wanted.label
            ));
        } else {
            checkout.switch(name, None, *force_checkout)?;
            report.step(format!("'{name}' was checked out"));
        }
        Ok(())
    }

    fn advance(&self, route: Route, report: &mut Report) -> Result<()> {
        let (
            checkout,
            Revision {
                id, label, kind, ..
            },
        ) = (&self.args.checkout, self.wanted);
        if let Some((name, is_new)) = self.switch {
            self.change_branch(name, is_new, report)?;
        }
        if self.is_dirty {
            checkout.reset("HEAD")?;
            report.step("Uncommitted changes were discarded");
        }
        if route == Route::HardReset {
            checkout.reset(id)?;
            report.change("forced update", true);
            report.step(format!("Repository was hard-reset to {label}"));
        }
        self.args.track(self.wanted, report)?;
        if route == Route::HardReset || self.wanted.is(self.base.as_deref()) {
            return Ok(());
        }
        if matches!(kind, Kind::Tag | Kind::Commit) {
            // Unlike a reset, a merge stops at an untracked file that it would overwrite.
            if self.args.force_reset == Reset::Never {
                self.repository.run(&["merge", "--ff-only", id])?;
            } else {
                checkout.reset(id)?;
            }
            report.step(format!(
                "Repository was reset to {} (fast-forward)",
                self.args.rev
            ));
        } else if self
            .repository
            .branch()?
            .is_some_and(|branch| branch == "HEAD")
        {
            bail!("Unable to fast-forward, HEAD is detached");
        } else {
            self.repository.run(&["merge", "--ff-only", id])?;
            report.step(format!("Repository was fast-forwarded to {label}"));
        }
        Ok(())
    }
}

fn abbreviate(commit: &Option<String>) -> &str {
    commit.as_deref().map_or("None", short)
}
