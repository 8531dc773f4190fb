//! `onlyif`, `unless` and `creates` before a state, and `check_cmd` after it.

use saltern_value::{Dict, Value, dict};

use super::call::Author;
use super::outcome::Outcome;
use crate::plan::Chunk;
use crate::{CallError, Signature};

/// The arguments of a state that also apply to the commands of its `onlyif` and `unless`.
pub(super) const COMMAND_OPTIONS: [&str; 8] = [
    "cwd",
    "root",
    "runas",
    "env",
    "prepend_path",
    "timeout",
    "success_retcodes",
    "shell",
];

/// Runs a command line and returns its exit code.
const RUNNER: &str = "cmd.retcode";

/// Refuses a guard that is written wrongly, which would let its state run unguarded.
pub(super) fn check(chunk: &Chunk, signature: &Signature) -> Result<(), String> {
    let items = |key| chunk.arg(key).map(Value::one_or_many).unwrap_or_default();
    for (key, runs_if) in [("onlyif", true), ("unless", false)] {
        // Salt runs the state for either boolean. That is what only one of them says.
        let is_valid = |condition: &Value| match condition {
            Value::Str(_) | Value::None => true,
            Value::Dict(call) => call.is_empty() || call.contains("fun"),
            other => other.as_bool() == Some(runs_if),
        };
        if let Some(wrong) = items(key).iter().find(|it| !is_valid(it)) {
            return Err(format!(
                "'{key}' takes a command or a dict with 'fun', and was given a {}. \
                 Quote a command such as 'true'.",
                wrong.type_name()
            ));
        }
    }
    for (key, what) in [("creates", "paths"), ("check_cmd", "commands")] {
        let is_wrong = |item: &Value| item.is_true() && item.as_str().is_none();
        if let Some(wrong) = items(key).into_iter().find(is_wrong)
            && !signature.takes(key)
        {
            return Err(format!(
                "'{key}' takes {what} as text, and was given a {}",
                wrong.type_name()
            ));
        }
    }
    Ok(())
}

impl Author<'_> {
    /// The comment to skip the state with, if a guard says so. All of them are tried.
    pub(super) fn check_guards(&mut self, chunk: &Chunk) -> Result<Option<String>, CallError> {
        let (mut skip, mut comments) = (false, Vec::new());
        for (key, runs_if) in [("onlyif", true), ("unless", false)] {
            if let Some(conditions) = chunk.arg(key)
                && let Some(holds) = self.all_hold(chunk, key, conditions)?
            {
                skip |= holds != runs_if;
                comments.push(format!("{key} condition is {holds}"));
            }
        }
        if let Some(paths) = chunk.arg("creates") {
            let mut exist = true;
            for path in paths.one_or_many() {
                exist = exist
                    && path
                        .as_str()
                        .map_or(Ok(false), |path| self.modules.path_exists(path))?;
            }
            skip |= exist;
            comments.push(match paths {
                _ if !exist => "Creates files not found".to_owned(),
                Value::Str(path) => format!("{path} exists"),
                _ => "All files in creates exist".to_owned(),
            });
        }
        Ok(skip.then(|| comments.join("\n")))
    }

    /// Whether every condition holds. `None` if there is no answer, and the guard has no say.
    fn all_hold(
        &mut self,
        chunk: &Chunk,
        key: &str,
        conditions: &Value,
    ) -> Result<Option<bool>, CallError> {
        let mut answer = None;
        for condition in conditions.one_or_many() {
            answer = match &condition {
                Value::Str(_) => Some(self.command_holds(chunk, key, &condition)?),
                Value::Dict(call) if call.is_empty() => None,
                Value::Dict(call) => Some(self.function_holds(call)?),
                other => other.as_bool(),
            };
            if answer == Some(false) || (answer.is_none() && key == "onlyif") {
                break;
            }
        }
        Ok(answer)
    }

    fn command_holds(
        &mut self,
        chunk: &Chunk,
        key: &str,
        command: &Value,
    ) -> Result<bool, CallError> {
        let excluded = chunk
            .arg("cmd_opts_exclude")
            .map(Value::one_or_many)
            .unwrap_or_default();
        let options = COMMAND_OPTIONS
            .into_iter()
            .filter(|option| !excluded.iter().any(|it| it == option));
        let options = options
            .filter_map(|option| Some((option, chunk.arg(option).filter(|it| !it.is_none())?)));
        match self.command_succeeds(command, &options.collect()) {
            // As in Salt, a command that cannot start (its `cwd` may not be there yet) skips the state.
            Err(CallError::Failed(reason)) if self.modules.function_signature(RUNNER).is_some() => {
                self.warnings
                    .push(format!("The command of '{key}' could not run: {reason}"));
                Ok(key == "unless")
            }
            answer => answer,
        }
    }

    fn command_succeeds(&self, command: &Value, options: &Dict) -> Result<bool, CallError> {
        let kwargs = dict! { "python_shell" => true, "ignore_retcode" => true };
        kwargs.update(options);
        Ok(self.ask(RUNNER, vec![command.clone()], kwargs)?.value == Value::Int(0))
    }

    /// `{fun: name, args: [...], get_return: key, other: named argument}`.
    fn function_holds(&mut self, call: &Dict) -> Result<bool, CallError> {
        let kwargs = self.fill_slots(call)?;
        let function = kwargs.remove("fun").unwrap_or_default().to_str();
        let args = kwargs
            .remove("args")
            .as_ref()
            .map(Value::one_or_many)
            .unwrap_or_default();
        let path = kwargs.remove("get_return").filter(Value::is_true);
        let returned = self.ask(&function, args, kwargs)?;
        let value = match path {
            Some(path) => returned
                .value
                .traverse(&path.to_str(), ":")
                .unwrap_or_default(),
            None => returned.value,
        };
        Ok(returned.retcode == 0 && value.is_true())
    }

    /// Lets the commands of `check_cmd` decide the result. The state's changes stand either way.
    pub(super) fn apply_check_cmd(&self, chunk: &Chunk, outcome: &mut Outcome) {
        let Some(commands) = chunk.arg("check_cmd").filter(|commands| commands.is_true()) else {
            return;
        };
        let commands = commands.one_or_many();
        let mut answers = commands
            .iter()
            .map(|command| self.command_succeeds(command, &Dict::new()));
        let judged = match answers.find(|answer| !matches!(answer, Ok(true))) {
            None => Outcome::new(Some(true), "check_cmd determined the state succeeded"),
            Some(Ok(_)) => Outcome::failure("check_cmd determined the state failed"),
            Some(Err(error)) => error.into(),
        };
        outcome.extra.update(&judged.extra);
        (outcome.result, outcome.comment) = (judged.result, judged.comment);
    }
}
