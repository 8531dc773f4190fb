//! The minion itself: its id, its version, and the process that it runs in.

use std::env;

use nix::unistd::{Gid, Group, Uid, User};
use saltern_config::Config;
use saltern_value::{Dict, Value, dict, list};
use sha2::{Digest, Sha256};

use crate::SALT_VERSION;

pub(crate) fn minion(config: &Config) -> Dict {
    let [.., a, b, c, d]: [u8; 32] = Sha256::digest(config.id()).into();
    let grains = dict! {
        "id" => config.id(),
        "server_id" => u32::from_be_bytes([a, b, c, d]) % (1 << 31),
        "master" => config.get("master"),
    };
    if let Some(domain) = config.get("append_domain").filter(Value::is_true) {
        grains.insert("append_domain", domain);
    }
    grains
}

pub(crate) fn versions() -> Dict {
    let (major, minor) = SALT_VERSION;
    dict! {
        "saltversion" => format!("{major}.{minor}"),
        "saltversioninfo" => list![major, minor],
        // No Python runs here, but formulas choose package names by the one that this Salt ships.
        "pythonversion" => list![3, 11, 7, "final", 0],
        "salternversion" => env!("CARGO_PKG_VERSION"),
    }
}

pub(crate) fn own() -> Dict {
    let (uid, gid) = (Uid::effective(), Gid::effective());
    let path = env::var("PATH").unwrap_or_default();
    dict! {
        "cwd" => &*env::current_dir().unwrap_or_default().to_string_lossy(),
        "path" => &path,
        "systempath" => path.split(':').collect::<Value>(),
        "shell" => env::var("SHELL").unwrap_or("/bin/sh".into()),
        "pid" => std::process::id(),
        "uid" => uid.as_raw(),
        "gid" => gid.as_raw(),
        "username" => User::from_uid(uid).ok().flatten().map(|user| user.name),
        "groupname" => Group::from_gid(gid).ok().flatten().map(|group| group.name),
    }
}

pub(crate) fn locale() -> Dict {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable)
        .unwrap_or("C".into());
    let (language, encoding) = match locale.split_once('.').unwrap_or((&locale, "UTF-8")) {
        // As Python names the default locale.
        ("C" | "POSIX", _) => ("en_US", "UTF-8"),
        (language, "utf8") => (language, "UTF-8"),
        other => other,
    };
    let info = dict! {
        "defaultlanguage" => language,
        "defaultencoding" => encoding,
        "detectedencoding" => encoding.to_lowercase(),
        "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
    };
    dict! { "locale_info" => info }
}
