//! The kernel, and how the machine started.

use std::ffi::CStr;
use std::fs;

use saltern_value::{Dict, Value, dict};

use crate::probe;

pub(crate) fn kernel() -> Dict {
    let uname = rustix::system::uname();
    let text = |field: &CStr| field.to_string_lossy().into_owned();
    dict! {
        "kernel" => text(uname.sysname()),
        "nodename" => text(uname.nodename()),
        "localhost" => text(uname.nodename()),
        "kernelrelease" => text(uname.release()),
        "kernelversion" => text(uname.version()),
        "cpuarch" => text(uname.machine()),
        "ps" => "ps -efHww",
    }
}

pub(crate) fn boot() -> Dict {
    const EFI_VARIABLES: &str = "/sys/firmware/efi/efivars";
    let parameter = |word: String| {
        let parts: Vec<_> = word.split('=').collect();
        Value::Tuple([parts[0].into(), (parts.len() == 2).then(|| parts[1]).into()].into())
    };
    let parameters = probe::read("/proc/cmdline").and_then(|line| shlex::split(&line));
    let is_secure_boot = |name: &String| {
        name.starts_with("SecureBoot-")
            && fs::read(format!("{EFI_VARIABLES}/{name}")).is_ok_and(|flag| flag.ends_with(&[1]))
    };
    let grains = dict! {
        "kernelparams" => parameters.into_iter().flatten().map(parameter).collect::<Value>(),
        "transactional" => probe::which("transactional-update").is_some(),
        "efi" => probe::exists(EFI_VARIABLES),
        "efi-secure-boot" => probe::list(EFI_VARIABLES).iter().any(is_secure_boot),
    };
    if let Some(id) =
        probe::read("/etc/machine-id").or_else(|| probe::read("/var/lib/dbus/machine-id"))
    {
        grains.insert("machine_id", id);
    }
    grains
}

pub(crate) fn init() -> Dict {
    if probe::exists("/run/systemd/system") {
        return dict! { "init" => "systemd" };
    }
    let command = probe::read("/proc/1/cmdline").unwrap_or_default();
    let words: Vec<_> = command.split(['\0', ' ']).collect();
    let runs = |program: &str| {
        words
            .iter()
            .any(|word| word.rsplit('/').next() == Some(program))
    };
    let init = if words[0] == "init" || words[0].ends_with("bin/init") {
        let program = probe::which(words[0])
            .and_then(probe::read)
            .unwrap_or_default()
            .to_lowercase();
        ["upstart", "sysvinit", "systemd"]
            .into_iter()
            .find(|name| program.contains(name))
    } else if runs("my_init") {
        Some("runit")
    } else {
        ["supervisord", "dumb-init", "tini", "runit"]
            .into_iter()
            .find(|name| runs(name))
    };
    dict! { "init" => init.unwrap_or("unknown") }
}

pub(crate) fn systemd() -> Dict {
    let about = || {
        let output = probe::run("systemctl", &["--version"])?;
        let mut lines = output.lines();
        Some(dict! { "version" => lines.next()?.split(' ').nth(1)?, "features" => lines.next()? })
    };
    about()
        .map(|about| ("systemd", about))
        .into_iter()
        .collect()
}

pub(crate) fn selinux() -> Dict {
    if probe::which("selinuxenabled").is_none() {
        return Dict::new();
    }
    let mode = match probe::read("/sys/fs/selinux/enforce").as_deref() {
        None => "Disabled",
        Some("1") => "Enforcing",
        Some(_) => "Permissive",
    };
    dict! { "selinux" => dict! { "enabled" => mode != "Disabled", "enforced" => mode } }
}
