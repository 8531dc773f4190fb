//! What amounts to root on a usual Linux machine: the one list of the install prompt, `policy check`
//! and `policy learn`.

use std::fmt;
use std::path::Path;

use crate::capability::Kind;
use crate::pattern::{Pattern, STAR, path_parts};

/// What root runs or obeys, and the paths that decide it.
#[rustfmt::skip]
const OBEYED: &[(&str, &[&str])] = &[
    ("cron jobs", &["/etc/cron*", "/etc/anacrontab", "/var/spool/cron", "/var/spool/at"]),
    ("sudo's rules", &["/etc/sudo*", "/etc/doas.conf", "/etc/polkit-1", "/etc/dbus-1", "/run/sudo"]),
    ("units and init scripts", &[
        "/etc/systemd", "/run/systemd", "/etc/init*", "/etc/rc*.d", "/etc/rc.local", "/etc/tmpfiles.d",
        "/run/tmpfiles.d", "/etc/udev", "/run/udev", "/etc/fstab", "/etc/crypttab",
    ]),
    ("what init scripts run before they start a service", &["/etc/default", "/etc/sysconfig"]),
    ("accounts", &[
        "/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow", "/etc/subuid", "/etc/subgid", "/etc/pam*",
        "/etc/security", "/etc/nsswitch.conf", "/etc/sysusers.d", "/etc/sssd", "/etc/skel", "/etc/login.defs",
        "/etc/adduser.conf", "/etc/krb5*",
    ]),
    ("root's logins", &[
        "/root", "/etc/ssh", "/etc/profile*", "/etc/bash*", "/etc/zsh", "/etc/environment*", "/etc/update-motd.d",
        "/etc/gitconfig", "/etc/vim",
    ]),
    ("the system's programs", &[
        "/bin", "/sbin", "/lib*", "/usr", "/etc/ld.so*", "/etc/alternatives", "/etc/binfmt.d", "/etc/python*", "/etc/perl",
    ]),
    ("package sources and hooks", &[
        "/etc/apt", "/etc/dpkg", "/var/lib/dpkg", "/var/lib/apt", "/var/cache/apt", "/etc/yum*", "/etc/dnf", "/etc/rpm",
        "/var/lib/rpm", "/var/cache/dnf",
    ]),
    ("scripts that root runs", &[
        "/etc/logrotate*", "/etc/cloud", "/etc/dhcp", "/etc/network*", "/etc/NetworkManager", "/etc/letsencrypt",
        "/etc/aliases", "/etc/acpi", "/etc/audit", "/etc/dracut*", "/etc/mdadm*", "/etc/needrestart", "/etc/netplan",
        "/etc/ppp", "/etc/smartd.conf", "/etc/smartmontools", "/etc/snmp", "/etc/ufw", "/etc/ansible", "/etc/puppet*",
        "/var/lib/cloud",
    ]),
    ("the config of a server that starts as root", &[
        "/etc/nginx", "/etc/apache2", "/etc/httpd", "/etc/lighttpd", "/etc/haproxy", "/etc/php*", "/etc/uwsgi*",
        "/etc/postfix", "/etc/exim*", "/etc/dovecot", "/etc/samba", "/etc/exports*", "/etc/rsyslog*", "/etc/syslog-ng",
        "/etc/supervisor*", "/etc/monit*", "/etc/fail2ban", "/etc/xinetd*", "/etc/openvpn", "/etc/wireguard",
        "/etc/docker", "/etc/containerd", "/etc/containers", "/var/lib/docker", "/etc/kubernetes",
    ]),
    ("whom the machine trusts", &[
        "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/ca-certificates*", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
        "/etc/hosts", "/etc/resolv.conf",
    ]),
    ("the kernel", &[
        "/boot", "/dev", "/proc", "/sys", "/etc/modules*", "/etc/modprobe.d", "/etc/sysctl*", "/etc/grub*", "/etc/kernel",
        "/etc/apparmor*", "/etc/selinux",
    ]),
    ("Salt's own files", &["/etc/salt", "/srv/salt", "/srv/pillar", "/var/cache/salt"]),
];

/// Folders in which many keep their files, root too. One entry there is harmless, and all of them are not.
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "/etc", "/home", "/opt", "/run", "/srv", "/tmp", "/var", "/var/backups", "/var/cache", "/var/lib", "/var/log",
    "/var/mail", "/var/run", "/var/spool", "/var/tmp", "/etc/ssl/private", "/etc/pki/tls/private",
];

/// Where root's credentials can be read.
#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    "/etc/shadow*", "/etc/gshadow*", "/etc/ssh/ssh_host_*_key", "/etc/krb5.keytab", "/etc/salt", "/root", "/proc/kcore",
    "/proc/*/environ", "/dev/mem", "/dev/disk", "/dev/mapper", "/dev/dm-*", "/dev/md*", "/dev/mmcblk*", "/dev/nvme*",
    "/dev/sd*", "/dev/vd*", "/dev/xvd*",
];

/// Groups whose members can become root.
#[rustfmt::skip]
const GROUPS: &[&str] = &["root", "sudo", "wheel", "admin", "docker", "lxd", "incus-admin", "libvirt", "disk", "shadow"];

/// Sockets whose servers do anything for a client that is root, as the host is.
#[rustfmt::skip]
const SOCKETS: &[&str] = &[
    "/run/docker.sock", "/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/podman/podman.sock",
    "/run/dbus/system_bus_socket", "/run/systemd/private", "/run/libvirt/libvirt-sock", "/run/snapd.socket",
    "/run/saltern/serve.sock", "/var/lib/incus/unix.socket", "/var/snap/lxd/common/lxd/unix.socket",
];

/// Files that root may run or obey. It prints as `cron jobs (/etc/cron*)`.
pub(crate) struct Obeyed {
    what: &'static str,
    path: String,
}

impl fmt::Display for Obeyed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.what, self.path)
    }
}

/// What of root's can be changed by whoever may write `pattern`. `own` are the folders that the minion
/// obeys, and `home` is the writer's own.
pub(crate) fn obeyed(pattern: &Pattern, own: &[&Path], home: Option<&Path>) -> Option<Obeyed> {
    let found = |what, path: &dyn fmt::Display| Obeyed {
        what,
        path: path.to_string(),
    };
    let system = OBEYED.iter().find_map(|(what, paths)| {
        let path = paths.iter().find(|path| pattern.meets(&place(path)))?;
        Some(found(what, path))
    });
    let minion = || {
        let folder = own.iter().find(|it| pattern.meets(&Pattern::of(it)))?;
        Some(found("the minion's own files", &folder.display()))
    };
    let shared = || {
        Some(found(
            "what others keep in a common folder",
            &common(pattern)?,
        ))
    };
    // Whoever lives there may be an administrator.
    let homes = || {
        let is_own = home.is_some_and(|home| home.parent().is_some() && pattern.is_within(home));
        (pattern.meets(&place("/home")) && !is_own).then(|| found("a user's logins", &"/home"))
    };
    system.or_else(minion).or_else(shared).or_else(homes)
}

/// Whether root may run or obey the file at `path`, for a writer who lives in `home`. `own` are the
/// folders that the minion obeys.
pub fn is_obeyed_by_root(path: &Path, own: &[&Path], home: Option<&Path>) -> bool {
    obeyed(&Pattern::of(path), own, home).is_some()
}

/// A place with root's credentials that whoever may read `pattern` can read. `own` are the minion's folders.
pub(crate) fn credentials(pattern: &Pattern, own: &[&Path]) -> Option<Pattern> {
    let places = CREDENTIALS.iter().map(|path| place(path));
    let mut places = places.chain(own.iter().map(|folder| Pattern::of(folder)));
    // To list a folder is not to read what lies in it.
    let reaches = |place: &Pattern| pattern.subtree || pattern.depth() >= place.depth();
    places.find(|place| pattern.meets(place) && reaches(place))
}

/// One of root's groups that an entry of `groups` covers.
pub(crate) fn group(pattern: &Pattern) -> Option<&'static str> {
    (GROUPS.iter().copied()).find(|name| pattern.matches(Kind::Name, name.as_bytes()))
}

/// One of root's sockets that an entry of `connect` covers.
pub(crate) fn socket(entry: &str) -> Option<&'static str> {
    let pattern = Pattern::new(Kind::Address, entry);
    let covers = |path: String| pattern.matches(Kind::Address, path.as_bytes());
    let is_covered =
        |path: &&str| covers(format!("unix:{path}")) || covers(format!("unix:/var{path}"));
    SOCKETS.iter().copied().find(is_covered)
}

fn place(path: &str) -> Pattern {
    Pattern::new(Kind::Path, path)
}

/// A folder of many owners, if `pattern` covers it or whatever name lies in it.
pub(crate) fn common(pattern: &Pattern) -> Option<&'static str> {
    COMMON.iter().copied().find(|folder| {
        let folder = place(folder);
        let mut below = path_parts(&pattern.text).skip(folder.depth());
        pattern.meets(&folder) && below.next().is_none_or(|name| name == [STAR])
    })
}
