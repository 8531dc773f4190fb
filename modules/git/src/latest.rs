//! `git.latest`: its arguments, and the first clone.

use saltern_sdk::sources::redact;
use saltern_sdk::{Arg, Args, Error, Outcome, Result, ResultExt, Value, bail, context, state};

use crate::checkout::{CLONE, Checkout, REFRESH, Report, refspecs};
use crate::remote::{self, Refs};
use crate::repository::{git, operand};
use crate::revision::{Kind, Revision};
use crate::update::Update;

/// When local work may be thrown away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    Never,
    Always,
    /// Only when the remote has moved.
    RemoteChanges,
}

impl Arg for Reset {
    const TYPE: &'static str = "bool or remote-changes";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null | Value::Bool(false) => Ok(Self::Never),
            Value::Bool(true) => Ok(Self::Always),
            word if word == "remote-changes" => Ok(Self::RemoteChanges),
            _ => bail!("must be one of True, False, or 'remote-changes'"),
        }
    }
}

/// The arguments of `git.latest`.
#[derive(Args)]
pub struct Latest {
    #[arg(flatten)]
    pub checkout: Checkout,
    /// The remote's branch, tag or commit to be at.
    #[arg(default = "HEAD")]
    pub rev: String,
    /// The local branch to be on. The default is whichever is checked out.
    pub branch: Option<String>,
    /// Whether to move `HEAD`, or only to fetch.
    #[arg(default = true)]
    pub update_head: bool,
    /// Discard uncommitted changes in order to change the branch.
    pub force_checkout: bool,
    /// Empty a target that is not a repository.
    force_clone: bool,
    /// Fetch branches whose history was rewritten.
    force_fetch: bool,
    /// Discard local commits and uncommitted changes. With `remote-changes`, only when the remote has moved.
    pub force_reset: Reset,
    /// Update the submodules too.
    pub submodules: bool,
    /// Keep a bare clone.
    bare: bool,
    /// Keep a mirror.
    mirror: bool,
    /// The remote's name.
    #[arg(default = "origin")]
    pub remote: String,
    /// Fetch all tags, not only those on the fetched branches.
    #[arg(default = true)]
    pub fetch_tags: bool,
    /// Delete the local tags that the remote lacks.
    #[arg(default = true)]
    pub sync_tags: bool,
    /// Clone only this many commits. `rev` must then be a branch or a tag.
    depth: Option<u32>,
    /// The branches to fetch, as a glob.
    #[arg(default = "*")]
    refspec_branch: String,
    /// The tags to fetch, as a glob.
    #[arg(default = "*")]
    refspec_tag: String,
}

/// Keeps a clone at a revision of its remote.
#[state(needs(
    CLONE,
    REFRESH,
    probe("git", "ls-remote", "--", "{name|nologin}"),
    probe(
        "git",
        "-C",
        "{target}",
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--untracked-files=no",
        "--ignore-submodules=untracked"
    ),
    probe("git", "-C", "{target}", "merge-base", "--is-ancestor", "*", "*"),
    change("git", "-C", "{target}", "merge", "--ff-only", "*"),
    change(
        "git",
        "-C",
        "{target}",
        "branch",
        "[--set-upstream-to=*|--unset-upstream]"
    ),
    change(
        "git",
        "-C",
        "{target}",
        "tag",
        "--delete",
        "--",
        "*",
        when = "sync_tags"
    ),
))]
pub fn latest(args: Latest) -> Result<Outcome> {
    Report::of(|report| {
        for name in [&args.rev, &args.remote].into_iter().chain(&args.branch) {
            operand(name)?;
        }
        let is_bare = args.bare || args.mirror;
        if is_bare && args.rev != "HEAD" {
            bail!("'rev' is not compatible with the 'mirror' and 'bare' arguments");
        }
        let exists = args.checkout.has(if is_bare { "refs" } else { ".git" })?;
        args.checkout.check_settled(args.force_clone)?;
        let refs = args.remote_refs()?;
        let wanted = Revision::find(&args.rev, &args.remote, &refs)?.filter(|_| !is_bare);
        let is_named = wanted
            .as_ref()
            .is_some_and(|it| matches!(it.kind, Kind::Branch | Kind::Tag));
        if args.depth.is_some() && !is_named {
            bail!(
                "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository"
            );
        }
        if !exists {
            return args.first_clone(wanted.as_ref(), report);
        }
        args.checkout.forget_login(&args.remote, report)?;
        match wanted {
            Some(wanted) => Update::observe(&args, &wanted, &refs)?.converge(report),
            None if is_bare => args.refresh_bare(&refs, report),
            None if args.checkout.repository().commit("HEAD")?.is_some() => {
                bail!(
                    "Remote repository is empty, cannot update from a non-empty to an empty repository"
                )
            }
            None => Ok(args.up_to_date(report)),
        }
    })
}

impl Latest {
    fn remote_refs(&self) -> Result<Refs> {
        let checkout = &self.checkout;
        let command = git(checkout.user.as_deref()).args(["ls-remote", "--", &checkout.url()]);
        remote::list(&checkout.offer(command)?).context("Failed to check remote refs")
    }

    fn first_clone(&self, wanted: Option<&Revision>, report: &mut Report) -> Result<Outcome> {
        let checkout = &self.checkout;
        let (form, described) = match (self.mirror, self.bare) {
            (true, _) => (Some("--mirror"), " as mirror"),
            (_, true) => (Some("--bare"), " as bare repository"),
            _ => (None, ""),
        };
        let origin = (self.remote != "origin").then(|| format!("--origin={}", self.remote));
        let shallow = self
            .depth
            .map(|depth| [format!("--depth={depth}"), format!("--branch={}", self.rev)]);
        let options = form.map(str::to_owned).into_iter().chain(origin);
        let options = options.chain(shallow.into_iter().flatten()).collect();
        let outcome = checkout.fill(options, self.force_clone, report, |report| {
            report.change("new", checkout.arrow());
            report.step(format!(
                "{} cloned to {}{described}",
                checkout.name, checkout.target
            ));
            if let Some(wanted) = wanted {
                self.position_clone(wanted, report)?;
            }
            if let Some(head) = checkout.repository().commit("HEAD")? {
                report.moved("revision", None, &head);
            }
            Ok(Outcome::succeeded(report.summary()))
        })?;
        if context::is_test() {
            report.change("new", checkout.arrow());
        }
        Ok(outcome)
    }

    fn position_clone(&self, wanted: &Revision, report: &mut Report) -> Result<()> {
        let (checkout, repository) = (&self.checkout, self.checkout.repository());
        if let Some(branch) = &self.branch
            && !repository.refs("heads")?.contains(branch)
        {
            checkout.switch(&wanted.local_name, Some(branch), false)?;
            report.step(format!(
                "Branch '{branch}' checked out, with {} as a starting point",
                wanted.label
            ));
        }
        if !wanted.is(repository.commit("HEAD")?.as_deref()) {
            checkout.reset(&wanted.id)?;
            report.step(format!("Repository was reset to {}", wanted.label));
        }
        self.track(wanted, report)?;
        if self.submodules {
            checkout.update_submodules()?;
        }
        Ok(())
    }

    /// Has the current branch track what it should.
    pub fn track(&self, wanted: &Revision, report: &mut Report) -> Result<()> {
        let repository = self.checkout.repository();
        if repository.branch()?.is_some_and(|branch| branch != "HEAD")
            && let Some(tracking) = wanted.tracking(repository.upstream("HEAD")?.as_deref())
        {
            repository.run(&["branch", &tracking.option])?;
            report.step(format!("Tracking branch was {}", tracking.effect));
        }
        Ok(())
    }

    fn refresh_bare(&self, refs: &Refs, report: &mut Report) -> Result<Outcome> {
        let (repository, target) = (self.checkout.repository(), &self.checkout.target);
        let old = repository.commit("HEAD")?;
        self.set_remote(report)?;
        if context::is_test() {
            report.step(format!("Bare repository at {target} would be fetched"));
            // Only a mirror's own branches follow the remote's.
            if let Some(new) = refs
                .get("HEAD")
                .filter(|&new| self.mirror && Some(new) != old.as_ref())
            {
                report.moved("revision", old.as_deref(), new);
                return Ok(Outcome::pending(report.summary()));
            }
            return Ok(self.up_to_date(report));
        }
        let result = if self.fetch()? {
            ", resulting in updated refs"
        } else {
            ""
        };
        report.step(format!("Bare repository at {target} was fetched{result}"));
        self.conclude(old.as_deref(), report)
    }

    /// Points the remote at its URL, and says whether it pointed elsewhere.
    pub fn set_remote(&self, report: &mut Report) -> Result<bool> {
        let (repository, remote) = (self.checkout.repository(), &self.remote);
        let (old, new) = (repository.url(remote)?, self.checkout.url());
        if old.as_ref() == Some(&new) {
            return Ok(false);
        }
        if context::is_test() {
            let old = old.as_deref().unwrap_or("None");
            report.step(format!(
                "Remote '{remote}' would be changed from {old} to {new}"
            ));
            return Ok(true);
        }
        repository.set_url(remote, &new)?;
        if let Some(old) = old {
            report.step(format!("Remote '{remote}' changed from {old} to {new}"));
        } else {
            report.step(format!("Remote '{remote}' set to {new}"));
            report.change(
                "new",
                format!("{} => {remote}", redact(&self.checkout.name)),
            );
        }
        Ok(true)
    }

    /// Fetches, and says whether any ref moved.
    pub fn fetch(&self) -> Result<bool> {
        let refspecs = refspecs(&self.remote, &self.refspec_branch, &self.refspec_tag);
        let refspecs = if self.fetch_tags {
            refspecs.as_slice()
        } else {
            &[]
        };
        self.checkout.fetch(&self.remote, refspecs, self.force_fetch).map_err(|error| match error {
            Error::Failed(said) => Error::Failed(format!(
                "Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being \
                 able to fast-forward. Output of the fetch command follows:\n\n{said}"
            )),
            other => other,
        })
    }

    /// Reports on a run that began at the commit `old`.
    pub fn conclude(&self, old: Option<&str>, report: &mut Report) -> Result<Outcome> {
        Ok(match self.checkout.repository().commit("HEAD")? {
            Some(new) if Some(new.as_str()) != old => {
                report.moved("revision", old, &new);
                Outcome::succeeded(report.summary())
            }
            _ => self.up_to_date(report),
        })
    }

    pub fn up_to_date(&self, report: &Report) -> Outcome {
        let made = if context::is_test() {
            "that would be made"
        } else {
            "made"
        };
        Outcome::succeeded(report.after(
            &format!("Repository {} is up-to-date", self.checkout.target),
            made,
        ))
    }
}
