//! The virtual machine or container that this is, if it is one.

use std::os::unix::fs::MetadataExt;

use saltern_value::{Dict, dict};

use crate::probe;

/// Text to look for, and the `virtual` and `virtual_subtype` that it shows. An empty one is left as it is.
type Sign = (&'static str, &'static str, &'static str);

/// In the output of `systemd-detect-virt` or `virt-what`.
const DETECTED: &[Sign] = &[
    ("lxc", "container", "LXC"),
    ("podman", "container", "Podman"),
    ("docker", "container", "Docker"),
    ("systemd-nspawn", "systemd-nspawn", ""),
    ("vmware", "VMware", ""),
    ("microsoft", "VirtualPC", ""),
    ("hyperv", "HyperV", ""),
    ("amazon", "Nitro", "Amazon EC2"),
    ("kvm", "kvm", ""),
    ("qemu", "qemu", ""),
    ("xen", "xen", ""),
    ("oracle", "oracle", ""),
    ("bochs", "bochs", ""),
    ("uml", "uml", ""),
];

/// In the firmware's vendor, where no program could tell.
const VENDORS: &[Sign] = &[
    ("QEMU", "kvm", ""),
    ("VMware", "VMware", ""),
    ("Microsoft", "VirtualPC", ""),
    ("Amazon EC2", "Nitro", "Amazon EC2"),
    ("Xen", "xen", ""),
    ("Parallels", "Parallels", ""),
];

/// In files, each overriding what came before.
const FILES: [(&str, &[Sign]); 4] = [
    ("/proc/cpuinfo", &[("QEMU Virtual CPU", "kvm", "")]),
    (
        "/sys/class/dmi/id/product_name",
        &[
            ("HVM domU", "xen", "Xen HVM DomU"),
            ("VirtualBox", "VirtualBox", ""),
            ("RHEV Hypervisor", "kvm", "rhev"),
            ("oVirt Node", "kvm", "ovirt"),
            ("Google", "gce", ""),
            ("BHYVE", "bhyve", ""),
        ],
    ),
    (
        "/proc/1/cgroup",
        &[
            (":/lxc/", "container", "LXC"),
            (":/kubepods/", "", "kubernetes"),
            (":/libpod_parent/", "", "libpod"),
            (":/system.slice/docker", "container", "Docker"),
            (":/docker", "container", "Docker"),
        ],
    ),
    ("/proc/1/environ", &[("container=lxc", "container", "LXC")]),
];

pub(crate) fn grains() -> Dict {
    let grains = dict! { "virtual" => "physical" };
    let look = |text: Option<String>, signs: &[Sign]| {
        let text = text?;
        let (_, kind, subtype) = signs.iter().find(|(sign, ..)| text.contains(sign))?;
        let shown = [("virtual", *kind), ("virtual_subtype", *subtype)];
        grains.update(
            &shown
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        );
        Some(())
    };
    let detected = probe::run("virt-what", &[]).or_else(|| probe::run("systemd-detect-virt", &[]));
    look(detected, DETECTED).or_else(|| look(probe::read("/sys/class/dmi/id/sys_vendor"), VENDORS));
    let identity = |path| {
        std::fs::metadata(path)
            .ok()
            .map(|root| (root.dev(), root.ino()))
    };
    // The process's root, and not this thread's, which in a plan is another.
    if identity("/proc/1/root/.").is_some_and(|init| Some(init) != identity("/proc/self/root/.")) {
        grains.insert("virtual_subtype", "chroot");
    }
    for (path, signs) in FILES {
        look(probe::read(path), signs);
    }
    grains
}
