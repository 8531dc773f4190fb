//! The Landlock ruleset of a tenant's program.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use saltern_policy::Tenant;

/// The first Landlock that controls truncation, without which a write grant means little.
const REQUIRED: ABI = ABI::V3;

/// What any program needs to read. The rest of `/etc` holds other people's configuration.
const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/sbin",
    "/usr",
    "/dev/random",
    "/dev/urandom",
    "/etc/gai.conf",
    "/etc/group",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/locale.alias",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/protocols",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
const SINKS: &[&str] = &["/dev/full", "/dev/null", "/dev/zero"];

/// A ruleset that allows the system's files, the tenant's paths and the folders `scratch`.
///
/// Landlock knows files and whole folders. A pattern that is neither, or whose path is missing or
/// goes through a link that the tenant may have planted, allows nothing.
pub(super) fn ruleset(tenant: &Tenant, scratch: &[&Path]) -> io::Result<OwnedFd> {
    let unavailable = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!(
            "a tenant's programs need Landlock, of Linux 6.2 or later: {cause}"
        ))
    };
    let ruleset = build(tenant, scratch).map_err(|error| unavailable(&error))?;
    Option::<OwnedFd>::from(ruleset).ok_or_else(|| unavailable(&"it is not enabled"))
}

fn build(tenant: &Tenant, scratch: &[&Path]) -> Result<RulesetCreated, RulesetError> {
    let reading = AccessFs::from_read(REQUIRED);
    let writing = AccessFs::from_all(REQUIRED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?;

    let own = (SYSTEM.iter().map(|path| (Path::new(path), reading)))
        .chain(SINKS.iter().map(|path| (Path::new(path), writing)))
        .chain(scratch.iter().map(|folder| (*folder, writing)))
        .filter_map(|(path, access)| rule(path, ResolveFlags::empty(), true, access));
    let granted = (tenant.reads().map(|pattern| (pattern, reading)))
        .chain(tenant.writes().map(|pattern| (pattern, writing)))
        .filter_map(|(pattern, access)| {
            let folder = pattern
                .strip_suffix("**")
                .filter(|folder| folder.ends_with('/'));
            let path = folder.unwrap_or(pattern);
            let literal = (!path.contains('*')).then(|| Path::new(path))?;
            rule(literal, ResolveFlags::NO_SYMLINKS, folder.is_some(), access)
        });
    for rule in own.chain(granted) {
        ruleset = ruleset.add_rule(rule)?;
    }
    Ok(ruleset)
}

fn rule(
    path: &Path,
    resolve: ResolveFlags,
    below: bool,
    access: BitFlags<AccessFs>,
) -> Option<PathBeneath<OwnedFd>> {
    let fd = openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        resolve,
    )
    .ok()?;
    if FileType::from_raw_mode(fstat(&fd).ok()?.st_mode).is_dir() {
        below.then(|| PathBeneath::new(fd, access))
    } else {
        Some(PathBeneath::new(fd, access & AccessFs::from_file(REQUIRED)))
    }
}
