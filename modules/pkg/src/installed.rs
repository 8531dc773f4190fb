//! `pkg.installed`.

use saltern_sdk::pkg::{self, Presence, Selection};
use saltern_sdk::{
    Args, Entries, Map, Outcome, Result, ResultExt, Status, Value, bail, context, state,
};

use crate::hold;
use crate::install::{FILES, INSTALL, Method, Step, fetch, list_sources};
use crate::report::{join, transition};
use crate::requirement::Requirement;
use crate::verify::Verify;
use crate::wanted::{Packages, Wanted};

const INSTALLING: &str = "An error was encountered while installing package(s)";

#[derive(Args)]
struct InstalledArgs {
    #[arg(flatten)]
    packages: Packages,
    /// Whether to refresh the index before an installation. The default is once in a run.
    refresh: Option<bool>,
    /// Package files, each a name with its source.
    sources: Entries,
    /// Accept a newer version than the one named.
    allow_updates: bool,
    /// Install again a package whose files, configuration aside, were altered.
    pkg_verify: Verify,
    /// Install again on every run.
    reinstall: bool,
    /// Whether the packages are held at their versions. The default leaves that as it is.
    hold: Option<bool>,
    /// Always so: a capability or virtual package stands for a package that provides it.
    #[arg(name = "resolve_capabilities")]
    _resolve_capabilities: bool,
    /// Always so: no other names are suggested for a package that is not found.
    #[arg(name = "skip_suggestions")]
    _skip_suggestions: bool,
    #[arg(flatten)]
    method: Method,
    /// Check the TLS certificate of a source's server.
    #[arg(name = "verify_ssl", default = true)]
    _verify_ssl: bool,
}

/// What stands between the machine and the state.
#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    /// The packages that are as they should be.
    present: Vec<Wanted>,
    /// The installed packages that dpkg is set to purge.
    doomed: Vec<String>,
    /// The altered files of each package that is reinstalled for them.
    altered: Vec<(String, Vec<String>)>,
}

/// Keeps packages installed, at the versions given. A virtual package counts as installed if a
/// package that provides it is.
#[state(needs(INSTALL, FILES), watch = installed)]
fn installed(mut args: InstalledArgs) -> Result<Outcome> {
    let files = list_sources(&args.sources, &args.packages)?;
    let plan = if files.is_empty() {
        args.plan_packages()?
    } else {
        args.plan_files(files)?
    };
    let names = plan
        .steps
        .iter()
        .map(|step| &step.wanted)
        .chain(&plan.present);
    let names: Vec<_> = names.map(|wanted| wanted.name.clone()).collect();
    if names.is_empty() {
        return Ok(Outcome::succeeded("No packages to install provided"));
    }
    let (mut outcome, separator) = if plan.steps.is_empty() && plan.doomed.is_empty() {
        let pinned = plan.present.iter().any(|wanted| wanted.version.is_some());
        let versions = if pinned {
            " and are at the desired version"
        } else {
            ""
        };
        (
            Outcome::succeeded(format!(
                "All specified packages are already installed{versions}"
            )),
            ".\n",
        )
    } else if context::is_test() {
        return args.predict(&plan);
    } else {
        (args.apply(&plan)?, "\n")
    };
    if let Some(held) = args.hold.filter(|_| outcome.status != Status::Failed) {
        for name in &names {
            add_hold(&mut outcome, name, hold::set(name, held)?, separator);
        }
    }
    Ok(outcome)
}

/// Adds the outcome of a hold. A package that also changed gets a second line in `old` and `new`.
fn add_hold(outcome: &mut Outcome, name: &str, hold: Outcome, separator: &str) {
    outcome.comment += &format!("{separator}{}", hold.comment);
    if outcome.status != Status::Failed && hold.status != Status::Succeeded {
        outcome.status = hold.status;
    }
    for (side, word) in hold.changes {
        let entry = outcome.changes.entry(name).or_insert(Map::new().into());
        let lines = [&entry[&side], &word]
            .into_iter()
            .filter_map(Value::as_str)
            .filter(|line| !line.is_empty());
        entry[&side] = lines.collect::<Vec<_>>().join("\n").into();
    }
}

impl InstalledArgs {
    fn plan_files(&self, files: Vec<(String, String)>) -> Result<Plan> {
        let mut plan = Plan::default();
        for (name, source) in files {
            let versions = pkg::versions(&name)?;
            // A dry run has no need of the file of a package that is missing, which may not exist yet.
            let fetched = (!versions.is_empty() || !context::is_test())
                .then(|| fetch(&name, &source))
                .transpose()?;
            let fits = match &fetched {
                Some((_, version)) => Requirement::parse(version, self.method.ignore_epoch)?
                    .find(&versions)?
                    .is_some(),
                None => false,
            };
            self.place(
                &mut plan,
                Wanted {
                    name,
                    version: None,
                },
                fetched.map(|(file, _)| file),
                fits,
            )?;
        }
        Ok(plan)
    }

    fn plan_packages(&mut self) -> Result<Plan> {
        let mut list = self.packages.list()?;
        self.method.settle_latest(&mut list, &mut self.refresh)?;
        let mut plan = Plan::default();
        for wanted in list {
            if wanted.name.contains('*') {
                bail!("{} is a pattern: name each package to install", wanted.name);
            }
            let fits = self.is_satisfied(&wanted)?;
            self.place(&mut plan, wanted, None, fits)?;
        }
        Ok(plan)
    }

    fn is_satisfied(&self, wanted: &Wanted) -> Result<bool> {
        let versions = pkg::versions(&wanted.name)?;
        Ok(match wanted.requirement(self.method.ignore_epoch)? {
            _ if versions.is_empty() && self.method.only_upgrade => true,
            Some(requirement) if self.allow_updates => {
                requirement.or_newer().find(&versions)?.is_some()
            }
            Some(requirement) => requirement.find(&versions)?.is_some(),
            None if !versions.is_empty() => true,
            // A real package may also be provided by another, and then it is the real one that is meant.
            None => {
                !pkg::providers(&wanted.name)?.is_empty()
                    && self.method.origin.offers([&wanted.name])?[0]
                        .candidate
                        .is_none()
            }
        })
    }

    fn place(
        &self,
        plan: &mut Plan,
        wanted: Wanted,
        file: Option<saltern_sdk::Content>,
        fits: bool,
    ) -> Result<()> {
        let entries = pkg::installations(&wanted.name)?;
        let entry = entries
            .iter()
            .find(|entry| entry.presence == Presence::Installed);
        if entry.is_some_and(|entry| entry.selection == Selection::Purge) {
            plan.doomed.push(wanted.name.clone());
        }
        let mut again = fits && entry.is_some() && self.reinstall;
        if fits && entry.is_some() && !again && self.pkg_verify.0 {
            let altered = pkg::altered_files(&wanted.name)?;
            again = !altered.is_empty();
            plan.altered
                .extend(again.then(|| (wanted.name.clone(), altered)));
        }
        if fits && !again {
            plan.present.push(wanted);
        } else {
            plan.steps.push(Step {
                wanted,
                file,
                again,
            });
        }
        Ok(())
    }

    fn predict(&self, plan: &Plan) -> Result<Outcome> {
        let (again, fresh): (Vec<_>, Vec<_>) = plan.steps.iter().partition(|step| step.again);
        let mut outcome = Outcome::pending("");
        let mut lines = Vec::new();
        let mut expect = |name: &str, version: Option<String>| {
            outcome.changes.insert(
                name.to_owned(),
                transition("", version.as_deref().unwrap_or("installed")),
            );
        };
        if !fresh.is_empty() {
            let names = fresh.iter().map(|step| &step.wanted.name);
            lines.push(format!(
                "The following packages would be installed/updated: {}",
                join(names.clone())
            ));
            if !self.sources.0.is_empty() {
                names.for_each(|name| expect(name, None));
            } else {
                self.method.origin.refresh(self.refresh)?;
                for (step, offer) in fresh.iter().zip(self.method.origin.offers(names)?) {
                    expect(&step.wanted.name, self.method.choose(&step.wanted, &offer)?);
                }
            }
        }
        if !plan.doomed.is_empty() {
            let names = join(&plan.doomed);
            lines.push(format!("The following packages would have their selection status changed from 'purge' to 'install': {names}"));
        }
        if self.reinstall && !again.is_empty() {
            lines.push(format!(
                "The following packages would be reinstalled: {}",
                join(again.iter().map(|step| step.wanted.label()))
            ));
        }
        for (name, files) in &plan.altered {
            lines.push(format!("Package '{name}' would be reinstalled because the following files have been altered: {}", join(files)));
        }
        plan.doomed
            .iter()
            .chain(again.iter().map(|step| &step.wanted.name))
            .for_each(|name| expect(name, None));
        outcome.comment = lines.join("\n");
        Ok(outcome)
    }

    fn apply(&self, plan: &Plan) -> Result<Outcome> {
        if !plan.steps.is_empty() {
            self.method
                .origin
                .refresh(self.refresh)
                .context(INSTALLING)?;
        }
        let done = self.method.apply(&plan.steps).context(INSTALLING)?;
        if let Some(failure) = done.failure() {
            return Ok(failure);
        }
        let mut outcome = Outcome::succeeded("").with_changes(done.changes);
        for name in &plan.doomed {
            pkg::select(name, Selection::Install)?;
            outcome
                .changes
                .entry("purge_desired")
                .or_insert(Map::new().into())[name] = transition("purge", "install");
        }
        let (mut changed, mut failed, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for step in plan.steps.iter().filter(|step| !step.again) {
            if self.is_satisfied(&step.wanted)? {
                &mut changed
            } else {
                &mut failed
            }
            .push(step.wanted.label());
        }
        if !failed.is_empty() {
            outcome.status = Status::Failed;
            lines.push(format!(
                "The following packages failed to install/update: {}",
                join(failed)
            ));
        }
        match (changed.len(), join(&changed)) {
            (0, _) => {}
            (_, summary) if summary.len() < 20 => lines.push(format!(
                "The following packages were installed/updated: {summary}"
            )),
            (1, _) => lines.push("1 targeted package was installed/updated.".to_owned()),
            (count, _) => lines.push(format!("{count} targeted packages were installed/updated.")),
        }
        match plan.present.len() {
            0 => {}
            1..=20 => lines.push(format!(
                "The following packages were already installed: {}",
                join(plan.present.iter().map(Wanted::label))
            )),
            count => lines.push(format!("{count} targeted packages were already installed")),
        }
        lines.extend(
            plan.steps
                .iter()
                .filter(|step| step.again)
                .map(|step| format!("Package {} was reinstalled.", step.wanted.label())),
        );
        lines.extend(
            plan.altered
                .iter()
                .map(|(_, files)| format!("The following files were remediated: {}", join(files))),
        );
        outcome.comment = lines.join("\n");
        Ok(outcome)
    }
}
