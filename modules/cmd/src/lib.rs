//! The `cmd` module: commands and scripts that a state's author wrote.

mod functions;
mod options;
mod script;
mod stateful;
mod states;

saltern_sdk::module! {
    /// Runs commands and scripts. What they then do lies outside the policy's rules, and cannot be undone.
    name = "cmd",
    functions = [
        states::run,
        states::wait,
        states::script,
        states::wait_script,
        functions::run,
        functions::shell,
        functions::run_all,
        functions::run_stdout,
        functions::run_stderr,
        functions::retcode,
        functions::run_bg,
        functions::script,
        functions::script_retcode,
        functions::exec_code,
        functions::exec_code_all,
        functions::which,
        functions::which_bin,
        functions::has_exec,
        functions::shells,
    ],
}
