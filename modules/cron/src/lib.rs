//! The `cron` module: users' crontabs, through the `crontab` program.

mod functions;
mod job;
mod states;
mod tab;

saltern_sdk::module! {
    /// Manages the jobs and variables below Salt's marker line in a user's crontab.
    name = "cron",
    functions = [
        states::present,
        states::absent,
        states::env_present,
        states::env_absent,
        states::file,
        functions::raw_cron,
        functions::list_tab,
        functions::get_entry,
        functions::set_job,
        functions::set_special,
        functions::rm_job,
        functions::rm_special,
        functions::set_env,
        functions::rm_env,
        functions::write_cron_file,
        functions::write_cron_file_verbose,
    ],
}
