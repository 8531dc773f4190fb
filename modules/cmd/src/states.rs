//! The states.

use saltern_sdk::file;
use saltern_sdk::sources::Variables;
use saltern_sdk::{
    Args, Needs, Outcome, Result, Status, Value, ValueExt, bail, context, needs, state,
};

use crate::options::{OPTIONS, Options, Ran, given};
use crate::script;
use crate::stateful::{Stateful, reinterpret};

const LINE: Needs = needs![
    OPTIONS,
    stat("{cwd}"),
    shell("{name}"),
    change("{shell}", "-c", "{name}"),
    probe("sh", "-c", "{stateful.test_name}"),
];
const SCRIPT: Needs = needs![
    OPTIONS,
    stat("{cwd}"),
    script(),
    source("{source}", "{name}")
];

/// What commands and scripts have in common.
#[derive(Args)]
struct Common {
    #[arg(flatten)]
    options: Options,
    /// Let the command report its own changes: as a JSON object, or as a last line such as
    /// `changed=yes comment='text'`. In a list, `test_name` is the command for a dry run.
    stateful: Stateful,
    /// Count a timeout as a success.
    ignore_timeout: bool,
    /// Not supported: write the `chroot` command out.
    root: Option<String>,
}

#[derive(Args)]
struct RunArgs {
    /// The command.
    name: String,
    #[arg(flatten)]
    common: Common,
    /// Not supported with `template`, and without effect otherwise.
    pillar: Value,
}

#[derive(Args)]
struct ScriptArgs {
    /// The script's source. If `source` is given, the words after the first are its arguments.
    name: String,
    /// The script's source.
    source: Option<String>,
    /// Its arguments, as a list or one text.
    #[arg(name = "args")]
    arguments: Value,
    #[arg(flatten)]
    _variables: Variables,
    #[arg(flatten)]
    common: Common,
}

/// Runs a command in a shell.
#[state(needs(LINE), watch = run)]
fn run(args: RunArgs) -> Result<Outcome> {
    let RunArgs {
        name,
        mut common,
        pillar,
    } = args;
    common.options.refuse_pillar(Some(&pillar))?;
    common.check()?;
    let line = match (context::is_test(), &common.stateful.test_name) {
        (true, Some(test_name)) => test_name.clone(),
        (true, None) => {
            return Ok(common.predict(
                Outcome::pending(format!("Command \"{name}\" would have been executed"))
                    .change("cmd", name),
            ));
        }
        (false, _) => common
            .options
            .render("name")?
            .unwrap_or_else(|| name.clone()),
    };
    common.check_folder()?;
    let options = &common.options;
    let ran = options.run(
        options.line(&line, options.python_shell.unwrap_or(true))?,
        &line,
        false,
    )?;
    common.report(ran, format!("Command \"{name}\" run"))
}

/// Runs a command only when a state that it watches has changed.
#[state(needs(LINE), watch = run, alias = "watch")]
fn wait(args: RunArgs) -> Result<Outcome> {
    args.common.check().map(|()| Outcome::succeeded(""))
}

/// Fetches a script, renders it if there is a `template`, and runs it.
#[state(needs(SCRIPT), watch = script)]
fn script(args: ScriptArgs) -> Result<Outcome> {
    let ScriptArgs {
        name,
        source,
        arguments,
        common,
        ..
    } = args;
    common.check()?;
    if context::is_test() {
        return Ok(common.predict(Outcome::pending(format!(
            "Command '{name}' would have been executed"
        ))));
    }
    common.check_folder()?;
    let source = source.as_ref().unwrap_or(&name);
    let arguments = match name.split_once(' ') {
        Some((_, words)) if !arguments.is_true() => words.into(),
        _ => arguments,
    };
    let ran = script::run(source, &arguments, &common.options)?;
    if ran.cache_error {
        let comment = format!(
            "Unable to cache script {source} from saltenv '{}'",
            context::current().saltenv
        );
        return Ok(Outcome::failed(comment).with_changes(ran.to_map()));
    }
    common.report(ran, format!("Command '{name}' run"))
}

/// Runs a script only when a state that it watches has changed.
#[state(needs(SCRIPT), watch = script)]
fn wait_script(args: ScriptArgs) -> Result<Outcome> {
    args.common.check().map(|()| Outcome::succeeded(""))
}

impl Common {
    fn check(&self) -> Result<()> {
        if let Some(root) = given(&self.root) {
            bail!("Argument 'root' is not supported: write the command as `chroot {root} ...`");
        }
        self.options.variables().map(drop)
    }

    /// Not part of a dry run, in which an earlier state has not made the folder.
    fn check_folder(&self) -> Result<()> {
        // The host judges a folder that is relative or was rendered.
        if let Some(cwd) = given(&self.options.cwd)
            .filter(|cwd| cwd.starts_with('/') && self.options.template.is_none())
            && !file::is_directory(cwd)?
        {
            bail!("Desired working directory \"{cwd}\" is not available");
        }
        Ok(())
    }

    /// Only running a stateful command would tell what it changes.
    fn predict(&self, mut outcome: Outcome) -> Outcome {
        if self.stateful.on {
            outcome.changes.clear();
        }
        outcome
    }

    fn report(&self, mut ran: Ran, comment: String) -> Result<Outcome> {
        if self.stateful.on {
            ran = ran.whole()?;
        }
        if ran.timed_out && self.ignore_timeout {
            ran.retcode = Some(0);
        }
        let status = if ran.succeeded() {
            Status::Succeeded
        } else {
            Status::Failed
        };
        let mut outcome = Outcome::new(status, comment).with_changes(ran.to_map());
        if self.stateful.on && !ran.timed_out {
            outcome = reinterpret(outcome);
        }
        if context::is_test() && outcome.status == Status::Succeeded && !outcome.changes.is_empty()
        {
            outcome.status = Status::Pending;
        }
        Ok(outcome)
    }
}
