//! The write side of the `grains` module. The host itself answers the functions that only read.

mod functions;
mod states;
mod store;

saltern_sdk::module! {
    /// Keeps grains in the file `grains`, beside the minion's config. The rest of the job sees them.
    name = "grains",
    functions = [
        states::exists,
        states::present,
        states::absent,
        states::list_present,
        states::list_absent,
        states::append,
        functions::setval,
        functions::setvals,
        functions::set,
        functions::append,
        functions::remove,
        functions::delval,
        functions::delkey,
    ],
}
