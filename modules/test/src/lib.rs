//! Salt's `test` module.

mod execution;
mod minion;
mod pillar;
mod states;

saltern_sdk::module! {
    /// Functions that check that the minion answers, and states that only pretend.
    name = "test",
    functions = [
        execution::arg, execution::arg_clean, execution::arg_repr, execution::arg_type,
        execution::assertion, execution::collatz, execution::conf_test, execution::echo,
        execution::exception, execution::fib, execution::is_false, execution::is_true,
        execution::kwarg, execution::outputter, execution::ping, execution::rand_sleep,
        execution::random_hash, execution::retcode, execution::sleep, execution::version,
        minion::get_opts, minion::opts_pkg, minion::versions_information, minion::versions_report,
        pillar::check_pillar,
        states::configurable_test_state, states::fail_with_changes, states::fail_without_changes,
        states::show_notification, states::succeed_with_changes, states::succeed_without_changes,
        states::nop,
    ],
}
