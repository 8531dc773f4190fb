//! What amounts to root on a usual Linux machine, for the install prompt and for `policy check`.

use crate::capability::Kind;
use crate::pattern::Pattern;

/// What root runs or trusts, and the paths that decide it.
pub(crate) const ROOTS_OWN: &[(&str, &str)] = &[
    (
        "cron jobs",
        "/etc/crontab /etc/anacrontab /etc/cron.* /var/spool/cron",
    ),
    ("sudo's rules", "/etc/sudoers /etc/sudoers.d"),
    (
        "units and init scripts",
        "/etc/systemd /run/systemd /etc/init.d /etc/rc.local /etc/tmpfiles.d /etc/udev /etc/fstab",
    ),
    (
        "accounts",
        "/etc/passwd /etc/shadow /etc/group /etc/pam.d /etc/security /etc/nsswitch.conf",
    ),
    (
        "root's logins",
        "/root /etc/ssh /etc/profile /etc/profile.d /etc/bash.bashrc /etc/environment /etc/update-motd.d",
    ),
    (
        "the system's programs",
        "/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/local/bin /usr/local/sbin /usr/local/lib /etc/ld.so.* /etc/alternatives",
    ),
    (
        "package sources and hooks",
        "/etc/apt /etc/dpkg /var/lib/dpkg /etc/yum.repos.d /etc/dnf",
    ),
    (
        "scripts that root runs",
        "/etc/logrotate.conf /etc/logrotate.d /etc/modprobe.d /etc/sysctl.d",
    ),
    (
        "the kernel",
        "/boot /dev /proc /sys /etc/modules /etc/modules-load.d",
    ),
    ("Salt's configuration", "/etc/salt"),
];

/// Files that only root may read.
pub(crate) const ROOTS_SECRETS: [&str; 3] =
    ["/etc/shadow", "/proc/1/environ", "/root/.bash_history"];

/// More places that root may obey. Installing a module marks them too. `policy check` does not, since
/// tenants often have their own folders in them.
#[rustfmt::skip]
const OFTEN_OBEYED: &[&str] = &[
    "/home", "/lib*", "/opt", "/run", "/usr", "/etc/bash*", "/etc/binfmt.d", "/etc/cloud", "/etc/cron*",
    "/etc/dbus-1", "/etc/default", "/etc/dhcp", "/etc/doas.conf", "/etc/docker", "/etc/environment*",
    "/etc/grub*", "/etc/gshadow", "/etc/init*", "/etc/kernel", "/etc/ld.so*", "/etc/logrotate*", "/etc/network*",
    "/etc/NetworkManager", "/etc/pam*", "/etc/polkit-1", "/etc/profile*", "/etc/rc*", "/etc/sudo*",
    "/etc/sysconfig", "/etc/sysctl*", "/etc/sysusers.d", "/etc/yum*", "/etc/zsh", "/srv/pillar", "/srv/salt",
    "/var/cache/salt", "/var/run",
];

/// Places that hold root's credentials.
#[rustfmt::skip]
pub(crate) const CREDENTIALS: &[&str] = &["/dev", "/etc/salt", "/etc/shadow*", "/etc/ssh/ssh_host_*", "/proc/kcore", "/root"];

/// Sockets whose servers do anything for a client that is root, as the host is.
#[rustfmt::skip]
const ROOT_SOCKETS: &[&str] = &[
    "/run/docker.sock", "/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/podman/podman.sock",
    "/run/dbus/system_bus_socket", "/run/systemd/private", "/run/libvirt/libvirt-sock", "/run/snapd.socket",
    "/run/saltern/serve.sock", "/var/lib/incus/unix.socket", "/var/snap/lxd/common/lxd/unix.socket",
];

/// One of those sockets that an entry of `connect` covers.
pub(crate) fn root_socket(entry: &str) -> Option<&'static str> {
    let pattern = Pattern::new(Kind::Address, entry);
    let covers = |path: String| pattern.matches(Kind::Address, path.as_bytes());
    let is_covered =
        |path: &&str| covers(format!("unix:{path}")) || covers(format!("unix:/var{path}"));
    ROOT_SOCKETS.iter().copied().find(is_covered)
}

/// Each place whose files root may run or obey.
pub(crate) fn obeyed() -> Vec<&'static str> {
    let surely = ROOTS_OWN.iter().flat_map(|(_, paths)| paths.split(' '));
    surely.chain(OFTEN_OBEYED.iter().copied()).collect()
}
