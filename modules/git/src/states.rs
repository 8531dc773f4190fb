//! `git.cloned`, `git.detached` and `git.present`.

use saltern_sdk::{Args, Outcome, Result, ResultExt, bail, context, file, path, replace, state};

use crate::actions::Layout;
use crate::checkout::{CLONE, Checkout, REFRESH, Report, refspecs};
use crate::repository::{finish, operand};
use crate::revision::is_id;

/// Keeps a clone in place, and never fetches.
#[state(needs(CLONE))]
pub fn cloned(
    #[arg(flatten)] checkout: Checkout,
    /// The branch to be on. The default is whichever is checked out.
    branch: Option<String>,
) -> Result<Outcome> {
    Report::of(|report| {
        let Checkout { name, target, .. } = &checkout;
        let branch = branch.as_deref().map(operand).transpose()?;
        if checkout.has(".git")? {
            checkout.forget_login("origin", report)?;
            return keep_on_branch(&checkout, branch, report);
        }
        if file::list(target)
            .optional()?
            .is_some_and(|entries| !entries.is_empty())
        {
            bail!("Target '{target}' exists, is non-empty and is not a git repository");
        }
        let with = branch
            .map(|branch| format!(" with branch '{branch}'"))
            .unwrap_or_default();
        let outcome = Outcome::applying(
            format!("{name} would be cloned to {target}{with}"),
            format!("{name} cloned to {target}{with}"),
            || checkout.clone_with(branch.map(|branch| format!("--branch={branch}"))),
        )?;
        Ok(outcome.change("new", checkout.arrow()))
    })
}

fn keep_on_branch(
    checkout: &Checkout,
    branch: Option<&str>,
    report: &mut Report,
) -> Result<Outcome> {
    let repository = checkout.repository();
    let branches = repository.refs("heads")?;
    let exists = format!("Repository already exists at {}", checkout.target);
    let Some(branch) = branch else {
        return Ok(Outcome::succeeded(exists));
    };
    let current = repository.branch()?;
    if current.as_deref() == Some(branch) {
        return Ok(Outcome::succeeded(format!(
            "{exists} and is checked out to branch '{branch}'"
        )));
    }
    let outcome = Outcome::applying(
        format!("Branch would be changed to '{branch}'"),
        format!("Branch changed to '{branch}'"),
        || {
            let switched = if branches.iter().any(|name| name == branch)
                || repository.commit(branch)?.is_some()
            {
                checkout.switch(branch, None, false)
            } else {
                checkout.switch(&format!("origin/{branch}"), Some(branch), false)
            };
            switched.context(format_args!("Failed to change branch to '{branch}'"))
        },
    )?;
    report.moved("branch", current.as_deref(), branch);
    Ok(outcome)
}

/// The arguments of `git.detached`.
#[derive(Args)]
pub struct Detached {
    #[arg(flatten)]
    checkout: Checkout,
    /// The remote's branch, tag or commit to be at.
    rev: String,
    /// The remote's name.
    #[arg(default = "origin")]
    remote: String,
    /// Empty a target that is not a repository.
    force_clone: bool,
    /// Discard uncommitted changes that are in the way.
    force_checkout: bool,
    /// Whether to fetch. A commit that is here already is never fetched.
    #[arg(default = true)]
    fetch_remote: bool,
    /// Discard all uncommitted changes first.
    hard_reset: bool,
    /// Update the submodules too.
    submodules: bool,
}

/// Keeps a clone at a revision, on no branch.
#[state(needs(CLONE, REFRESH))]
pub fn detached(args: Detached) -> Result<Outcome> {
    Report::of(|report| {
        let (checkout, remote) = (&args.checkout, operand(&args.remote)?);
        operand(&args.rev)?;
        let exists = checkout.has(".git")?;
        checkout.check_settled(args.force_clone)?;
        if exists {
            checkout.forget_login(remote, report)?;
            return args.converge(checkout.repository().commit("HEAD")?, report);
        }
        let options = vec!["--no-checkout".to_owned(), format!("--origin={remote}")];
        checkout.fill(options, args.force_clone, report, |report| {
            report.step(format!("{} cloned to {}", checkout.name, checkout.target));
            args.converge(None, report)
        })
    })
}

impl Detached {
    /// `head` is the commit that is checked out, of which a new clone has none.
    fn converge(&self, head: Option<String>, report: &mut Report) -> Result<Outcome> {
        let Self {
            checkout,
            rev,
            remote,
            ..
        } = self;
        let (repository, target) = (checkout.repository(), &checkout.target);
        let is_test = context::is_test();
        if !(is_id(rev) && self.find()?.is_some()) {
            let (old, new) = (repository.url(remote)?, checkout.url());
            if old.as_ref() != Some(&new) {
                if is_test {
                    return Ok(Outcome::pending(format!(
                        "Remote {remote} would be set to {new}"
                    )));
                }
                repository.set_url(remote, &new)?;
                report.step(format!(
                    "Remote {remote} updated from '{}' to '{new}'",
                    old.as_deref().unwrap_or("None")
                ));
            }
            if self.fetch_remote && is_test {
                return Ok(Outcome::pending(format!(
                    "Repository remote {remote} would be fetched"
                )));
            }
            if self.fetch_remote
                && checkout
                    .fetch(remote, &refspecs(remote, "*", "*"), true)
                    .context("Fetch failed")?
            {
                report.step(format!(
                    "Remote {remote} was fetched, resulting in updated refs"
                ));
            }
        }
        let Some(commit) = self.find()? else {
            bail!("Revision '{rev}' does not exist");
        };
        if self.hard_reset {
            if is_test {
                return Ok(Outcome::pending(format!(
                    "Hard reset to HEAD would be performed on {target}"
                )));
            }
            checkout.reset("HEAD")?;
            report.step("Repository was reset to HEAD before checking out revision");
        }
        let is_there = head.as_ref() == Some(&commit);
        if !is_there {
            if is_test {
                report.moved("HEAD", head.as_deref(), &commit);
                return Ok(Outcome::pending(format!(
                    "Commit ID {commit} would be checked out at {target}"
                )));
            }
            checkout.switch(&commit, None, self.force_checkout)?;
            report.moved("HEAD", head.as_deref(), &commit);
            report.step(format!("Commit ID {commit} was checked out at {target}"));
        }
        if self.submodules && !is_test {
            checkout.update_submodules()?;
            report.step("Submodules were updated");
        }
        if is_there {
            report.step("Already checked out at correct revision");
        }
        Ok(Outcome::succeeded(report.summary()))
    }

    /// The commit that `rev` names in the clone.
    fn find(&self) -> Result<Option<String>> {
        let Self { rev, remote, .. } = self;
        let names = [
            format!("refs/remotes/{remote}/{rev}"),
            format!("refs/tags/{rev}"),
        ];
        let mut candidates = is_id(rev).then_some(rev).into_iter().chain(&names);
        candidates
            .find_map(|name| self.checkout.repository().commit(name).transpose())
            .transpose()
    }
}

/// Keeps a repository in a folder, making an empty one if there is none.
#[state(needs(
    read("{name}"),
    stat("{name}/HEAD", "{name}/.git"),
    write("{name}/**", when = "force"),
    change(
        "git",
        "init",
        "[--bare]",
        "[--template=*]",
        "[--separate-git-dir=*]",
        "[--shared=*]",
        "--",
        "{name}"
    ),
    run_as("{user}"),
))]
pub fn present(
    /// The folder.
    name: String,
    /// Remove a folder that is not a repository.
    force: bool,
    /// Whether it has no work tree.
    #[arg(default = true)]
    bare: bool,
    #[arg(flatten)] layout: Layout,
) -> Result<Outcome> {
    if !name.starts_with('/') {
        bail!("'{name}' is not an absolute path");
    }
    let (mark, kind) = if bare {
        ("HEAD", "bare ")
    } else {
        (".git", "")
    };
    let is_folder = file::is_directory(&name)?;
    if is_folder && file::exists(&path::join(&name, mark))? {
        return Ok(Outcome::succeeded(""));
    }
    let clears = is_folder && force;
    if is_folder && !force && !file::list(&name)?.is_empty() {
        bail!(
            "Target '{name}' exists, is non-empty, and is not a git repository. Set the 'force' option to True to \
             remove this directory's contents and proceed with initializing a repository"
        );
    }
    let would = match clears {
        true => format!(
            "Target directory {name} exists. Since force=True, the contents of {name} would be deleted, and a \
             {kind}repository would be initialized in its place."
        ),
        false => format!("New {kind}repository would be created"),
    };
    let mut done = Report::default();
    done.step(format!("Initialized {kind}repository in {name}"));
    for (what, value) in [
        ("Template directory", &layout.template),
        ("Gitdir", &layout.separate_git_dir),
    ] {
        if let Some(value) = value {
            done.step(format!("{what} set to {value}"));
        }
    }
    let init = layout.init(&name, bare, Vec::new());
    init.plan()?;
    let outcome = replace::all_or_nothing(|| {
        if clears {
            replace::make_room(&name)?;
            replace::hand_over(&name)?;
        }
        Outcome::applying(would, done.summary(), || finish(&init).map(drop))
    })?;
    let outcome = outcome.change("new", &name);
    Ok(if clears {
        outcome.change("forced init", true)
    } else {
        outcome
    })
}
