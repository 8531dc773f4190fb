//! Processors, memory, disks and firmware.

use std::fs;

use saltern_value::{Dict, List, Value, dict};

use crate::probe;

pub(crate) fn cpu() -> Dict {
    let info = probe::read("/proc/cpuinfo").unwrap_or_default();
    let field = |name| {
        probe::pairs(&info, ':')
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value)
    };
    let flags = field("flags")
        .or_else(|| field("Features"))
        .unwrap_or_default();
    dict! {
        "num_cpus" => probe::pairs(&info, ':').filter(|(key, _)| *key == "processor").count(),
        "cpu_model" => ["model name", "cpu", "vendor_id"].into_iter().find_map(field).unwrap_or("Unknown"),
        "cpu_flags" => flags.split_whitespace().collect::<Value>(),
    }
}

pub(crate) fn memory() -> Dict {
    let info = probe::read("/proc/meminfo").unwrap_or_default();
    let mebibytes = |name| {
        let (_, size) = probe::pairs(&info, ':').find(|(key, _)| *key == name)?;
        Some(size.trim_end_matches(" kB").parse::<u64>().ok()? / 1024)
    };
    dict! { "mem_total" => mebibytes("MemTotal").unwrap_or(0), "swap_total" => mebibytes("SwapTotal").unwrap_or(0) }
}

pub(crate) fn disks() -> Dict {
    let devices = probe::list("/sys/block");
    let with_rotation = |flag: &str| -> Value {
        let matches = |name: &&String| {
            fs::read_link(format!("/sys/block/{name}"))
                .is_ok_and(|device| !device.starts_with("../devices/virtual"))
                && probe::read(format!("/sys/block/{name}/queue/rotational")).as_deref()
                    == Some(flag)
        };
        devices.iter().filter(matches).collect()
    };
    dict! {
        "disks" => with_rotation("1"),
        "ssds" => with_rotation("0"),
        "fibre_channel_host" => probe::exists("/sys/class/fc_host"),
    }
}

pub(crate) fn lvm() -> Dict {
    if probe::which("lvm").is_none() {
        return Dict::new();
    }
    let report = |arguments: &[&str]| {
        probe::run("lvm", &[arguments, &["--noheadings"]].concat()).unwrap_or_default()
    };
    let volumes = |group| {
        report(&["lvs", "-o", "lv_name", group])
            .split_whitespace()
            .collect::<List>()
    };
    let groups = report(&["vgs", "-o", "vg_name"]);
    dict! { "lvm" => groups.split_whitespace().map(|group| (group, volumes(group))).collect::<Dict>() }
}

pub(crate) fn firmware() -> Dict {
    let files = [
        ("biosversion", "bios_version"),
        ("biosvendor", "bios_vendor"),
        ("biosreleasedate", "bios_date"),
        ("boardname", "board_name"),
        ("productname", "product_name"),
        ("manufacturer", "sys_vendor"),
        ("uuid", "product_uuid"),
        ("serialnumber", "product_serial"),
    ];
    let read = |(grain, file)| Some((grain, probe::read(format!("/sys/class/dmi/id/{file}"))?));
    files.into_iter().filter_map(read).collect()
}
