//! `gpg`: keys, signatures and encryption, through GnuPG 2.2 or later.

mod keychain;
mod keys;
mod listing;
mod messages;
mod packets;
mod states;
mod transfer;

saltern_sdk::module! {
    /// OpenPGP keys, signatures and encryption. It needs the program `gpg`.
    name = "gpg",
    functions = [
        keys::create_key, keys::delete_key, keys::get_key, keys::get_secret_key, keys::list_keys,
        keys::list_secret_keys, keys::trust_key,
        messages::decrypt, messages::encrypt, messages::sign, messages::verify,
        states::absent, states::present,
        transfer::export_key, transfer::import_key, transfer::read_key, transfer::receive_keys,
    ],
}
