//! Which function finds which grains.

use saltern_config::Config;
use saltern_value::Dict;

use crate::{hardware, names, network, os, process, system, virtualization};

/// Grains that cost one effort to find.
pub(crate) struct Group {
    /// All that it may find, with spaces between.
    names: &'static str,
    pub find: fn(&Config) -> Dict,
}

impl Group {
    pub fn has(&self, name: &str) -> bool {
        self.names.split(' ').any(|own| own == name)
    }
}

const fn group(names: &'static str, find: fn(&Config) -> Dict) -> Group {
    Group { names, find }
}

pub(crate) static GROUPS: [Group; 22] = [
    group(
        "os os_family oscodename osfullname osrelease osrelease_info osmajorrelease osfinger osarch \
         lsb_distrib_id lsb_distrib_release lsb_distrib_codename lsb_distrib_description",
        |_| os::grains(),
    ),
    group("id server_id master append_domain", process::minion),
    group(
        "saltversion saltversioninfo pythonversion salternversion",
        |_| process::versions(),
    ),
    group(
        "kernel nodename localhost kernelrelease kernelversion cpuarch ps",
        |_| system::kernel(),
    ),
    group(
        "machine_id kernelparams transactional efi efi-secure-boot",
        |_| system::boot(),
    ),
    group("init", |_| system::init()),
    group("systemd", |_| system::systemd()),
    group("selinux", |_| system::selinux()),
    group("virtual virtual_subtype", |_| virtualization::grains()),
    group("num_cpus cpu_model cpu_flags", |_| hardware::cpu()),
    group("mem_total swap_total", |_| hardware::memory()),
    group("disks ssds fibre_channel_host", |_| hardware::disks()),
    group("lvm", |_| hardware::lvm()),
    group(
        "biosversion biosvendor biosreleasedate boardname productname manufacturer uuid serialnumber",
        |_| hardware::firmware(),
    ),
    group("fqdn host domain", |_| names::own()),
    group("fqdn_ip4 fqdn_ip6", |_| names::own_addresses()),
    group("fqdns", names::of_addresses),
    group("dns", |_| names::resolver()),
    group(
        "ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces hwaddr_interfaces",
        |_| network::grains(),
    ),
    group("ip_gw ip4_gw ip6_gw", |_| network::gateways()),
    group(
        "cwd path systempath shell pid uid gid username groupname",
        |_| process::own(),
    ),
    group("locale_info", |_| process::locale()),
];
