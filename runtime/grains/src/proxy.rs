//! The grains of a proxy minion, which stands for a device and not for this machine.

use saltern_config::Config;
use saltern_value::{Dict, Value, dict, list};

use crate::groups::Group;
use crate::system;

/// What Salt takes from the machine even so.
const KEPT: &str = "id master append_domain saltversion saltversioninfo pythonversion salternversion \
                    cwd path systempath shell ps nodename cpuarch virtual virtual_subtype machine_id \
                    kernelparams transactional efi efi-secure-boot dns hwaddr_interfaces ip_gw ip4_gw ip6_gw";

/// What `group` gives on a proxy.
pub(crate) fn grains(group: &Group, config: &Config) -> Dict {
    let is_kept = |name: &Value| KEPT.split(' ').any(|kept| *name == kept);
    let found = (KEPT.split(' ').any(|name| group.has(name))).then(|| (group.find)(config));
    let kept = (found.into_iter().flat_map(|it| it.iter())).filter(|(name, _)| is_kept(name));
    let fixed = stand_ins().iter();
    kept.chain(fixed.filter(|(name, _)| group.has(&name.to_str())))
        .collect()
}

fn stand_ins() -> Dict {
    let names = "kernel kernelrelease kernelversion os os_family osfullname osrelease".split(' ');
    let all = Dict::from_iter(names.map(|name| (name, "proxy")));
    all.update(&dict! {
        "osfinger" => "proxy-proxy",
        "osrelease_info" => list!["proxy"],
        "osarch" => system::kernel().get("cpuarch"),
        "mem_total" => 0,
        "fqdns" => list![],
        "locale_info" => Dict::new(),
    });
    all
}
