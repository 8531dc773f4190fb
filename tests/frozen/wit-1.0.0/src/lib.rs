//! A module as it would have been built on the day of version 1.0.0, without the SDK.
//!
//! Never edit this folder. If its test fails, the host has broken the modules that are out there.

use std::hint::black_box;

use saltern::host::types::{Error, Outcome, Status};
use saltern::host::*;

wit_bindgen::generate!({ path: "wit", world: "module" });

const JSON: &[u8] = br#"{"format": 1, "name": "frozen", "version": "1.0.0", "functions": [
    {"name": "frozen.echo", "kind": "execution", "params": [{"name": "text", "required": true}]},
    {"name": "frozen.absent", "kind": "state", "params": [{"name": "name", "required": true}],
     "needs": [{"can": "write", "on": ["{name}"]}, {"can": "list-accounts"}, {"can": "list-packages"},
               {"can": "probe", "on": ["true"]}, {"can": "service-status", "on": ["cron"]},
               {"can": "event", "on": ["frozen"]}]}]}"#;

#[used]
#[unsafe(link_section = "saltern:manifest")]
static MANIFEST: [u8; JSON.len()] = *JSON.first_chunk().unwrap();

macro_rules! keep {
    ($($function:path,)*) => { $(black_box($function as *const ());)* };
}

/// Makes the component import every function, so that the host must link each with its first type.
fn import_everything() {
    keep! {
        fleet::mine_get, fleet::mine_send, fleet::publish, fleet::send_event,
        accounts::find_user, accounts::list_users, accounts::find_group, accounts::list_groups,
        accounts::find_password, accounts::add_user, accounts::change_user, accounts::rename_user,
        accounts::change_password, accounts::remove_user, accounts::add_group, accounts::set_gid,
        accounts::set_members, accounts::remove_group, clock::now, clock::utc_offset, clock::sleep,
        content::Content::from_bytes, content::Content::size, content::Content::read, content::Content::hash,
        content::Content::equals, content::Content::is_text, content::Builder::new, content::Builder::write,
        content::Builder::append, content::Builder::finish, content::diff, context::current, context::grain,
        context::pillar, context::option, file::stat, file::resolve, file::list, file::open, file::find_user,
        file::find_group, file::write, file::plan_write, file::set_attributes, file::plan_attributes,
        file::set_times, file::make_directory, file::make_parents, file::symlink, file::hardlink,
        file::rename, file::remove, file::remove_tree, log::log, log::report_panic, modules::execute,
        modules::apply, pkg::current_manager, pkg::normalize, pkg::compare_versions, pkg::installations,
        pkg::providers, pkg::offers, pkg::inspect, pkg::downloads, pkg::files, pkg::owner, pkg::altered_files,
        pkg::refresh, pkg::refreshed, pkg::simulate, pkg::commit, pkg::select, process::run,
        process::run_to_content, process::start, process::split, process::which, process::variables,
        process::set_variable, random::bytes, regex::Regex::compile, regex::Regex::find,
        regex::Regex::replace, regex::escape, regex::glob_matches, run::get, run::set, run::accumulators,
        run::accumulate, run::requisites, run::set_exit_code, service::current_manager, service::inspect,
        service::has_process, service::properties, service::list, service::list_running, service::control,
        service::reload_units, sources::fetch, sources::list, sources::cache, sources::cached,
        sources::open_cached, sources::evict, sources::render, sources::render_text,
        x509::PrivateKey::generate, x509::PrivateKey::open, x509::PrivateKey::parse,
        x509::PrivateKey::public_key, x509::PrivateKey::save, x509::PrivateKey::sign_certificate,
        x509::PrivateKey::plan_certificate, x509::PrivateKey::sign_request, x509::PrivateKey::sign_crl,
        x509::generate_unguarded, x509::without_keys, x509::verify,
    }
}

struct Frozen;

impl exports::saltern::host::functions::Guest for Frozen {
    fn execute(_: String, arguments: String) -> Result<String, Error> {
        import_everything();
        Ok(arguments)
    }

    fn apply(_: String, arguments: String) -> Result<Outcome, Error> {
        let name = arguments.split('"').nth(3).unwrap_or_default();
        file::remove(name)?;
        Ok(Outcome {
            status: Status::Succeeded,
            comment: "Removed".into(),
            changes: format!(r#"{{"removed": "{name}"}}"#),
            warnings: Vec::new(),
            extra: None,
        })
    }

    fn react(function: String, _: String) -> Result<Outcome, Error> {
        Err(Error::Failed(format!("{function} watches nothing")))
    }
}

export!(Frozen);
