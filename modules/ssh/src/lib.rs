//! The `ssh` module: the keys that may log in, and the hosts that are known.

mod auth;
mod key;
mod key_files;
mod known;
mod place;

saltern_sdk::module! {
    /// Manages `authorized_keys` and `known_hosts` files, and reads hosts' and users' keys.
    name = "ssh",
    functions = [
        auth::states::present,
        auth::states::absent,
        auth::states::manage,
        auth::functions::auth_keys,
        auth::functions::check_key,
        auth::functions::check_key_file,
        auth::functions::set_auth_key,
        auth::functions::set_auth_key_from_file,
        auth::functions::rm_auth_key,
        auth::functions::rm_auth_key_from_file,
        known::states::present,
        known::states::absent,
        known::functions::get_known_host_entries,
        known::functions::recv_known_host_entries,
        known::functions::check_known_host,
        known::functions::set_known_host,
        known::functions::rm_known_host,
        known::functions::hash_known_hosts,
        key_files::host_keys,
        key_files::user_keys,
    ],
}
