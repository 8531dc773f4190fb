//! Syncing modules from the file roots.

use saltern_sdk::{Error, Map, Outcome, Result, Value, ValueExt, context, modules, state};

macro_rules! states {
    ($($function:ident $name:literal,)*) => {$(
        /// Runs the execution function of the same name, and reports what it synced.
        #[state(name = $name, needs(call("saltutil.sync_*")))]
        pub fn $function(
            /// It is not used.
            name: String,
            /// The function's arguments, such as `refresh` and `saltenv`.
            #[arg(rest)]
            options: Map,
        ) -> Result<Outcome> {
            drop(name);
            sync(&stringify!($function)["sync_".len()..], options)
        }
    )*};
}

states! {
    sync_all "saltutil.sync_all",
    sync_beacons "saltutil.sync_beacons",
    sync_clouds "saltutil.sync_clouds",
    sync_engines "saltutil.sync_engines",
    sync_executors "saltutil.sync_executors",
    sync_grains "saltutil.sync_grains",
    sync_log_handlers "saltutil.sync_log_handlers",
    sync_matchers "saltutil.sync_matchers",
    sync_modules "saltutil.sync_modules",
    sync_output "saltutil.sync_output",
    sync_outputters "saltutil.sync_outputters",
    sync_pillar "saltutil.sync_pillar",
    sync_proxymodules "saltutil.sync_proxymodules",
    sync_renderers "saltutil.sync_renderers",
    sync_resources "saltutil.sync_resources",
    sync_returners "saltutil.sync_returners",
    sync_sdb "saltutil.sync_sdb",
    sync_serializers "saltutil.sync_serializers",
    sync_states "saltutil.sync_states",
    sync_thorium "saltutil.sync_thorium",
    sync_tops "saltutil.sync_tops",
    sync_utils "saltutil.sync_utils",
    sync_wrapper "saltutil.sync_wrapper",
}

fn sync(kind: &str, mut options: Map) -> Result<Outcome> {
    let function = format!("saltutil.sync_{kind}");
    if context::is_test() {
        return Ok(Outcome::pending(format!("{function} would have been run")));
    }
    options.retain(|key, _| !key.starts_with("__"));
    let (mut changes, comment) = match modules::call(&function, options) {
        Ok(Value::Object(kinds)) => (kinds, "Sync performed".into()),
        Ok(names) => (
            Map::from_iter([(kind.into(), names)]),
            format!("Updated {kind}."),
        ),
        Err(Error::Failed(cause)) => {
            return Ok(Outcome::failed(format!(
                "Failed to run sync_{kind}: {cause}"
            )));
        }
        Err(error) => return Err(error),
    };
    changes.retain(|_, names| names.is_true());
    Ok(match changes.is_empty() {
        true => Outcome::succeeded("No updates to sync"),
        false => Outcome::succeeded(comment).with_changes(changes),
    })
}
