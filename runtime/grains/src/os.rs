//! The distribution, from `os-release` and `lsb-release`.

use saltern_value::{Dict, Value, dict};

use crate::probe;

/// Salt's `os`, by how the distribution's own name starts, where it is not just that name less "Linux".
const NAMES: [(&str, &str); 13] = [
    ("Red Hat Enterprise", "RedHat"),
    ("Oracle Linux", "OEL"),
    ("AlmaLinux", "AlmaLinux"),
    ("CloudLinux", "CloudLinux"),
    ("Amazon Linux", "Amazon"),
    ("Scientific", "ScientificLinux"),
    ("Alibaba Cloud", "Alinux"),
    ("VMware Photon", "VMware Photon OS"),
    ("Linux Mint", "Mint"),
    ("Pop!_OS", "Pop"),
    ("Manjaro", "Manjaro"),
    ("SLES", "SUSE"),
    ("openSUSE", "SUSE"),
];

/// Salt's `os_family`, by the words of `ID` and `ID_LIKE`.
const FAMILIES: [(&str, &[&str]); 4] = [
    ("Debian", &["debian", "ubuntu"]),
    (
        "RedHat",
        &["rhel", "fedora", "centos", "amzn", "photon", "openEuler"],
    ),
    ("Suse", &["suse", "sles"]),
    ("Arch", &["arch"]),
];

pub(crate) fn grains() -> Dict {
    let os_release = probe::read("/etc/os-release").or_else(|| probe::read("/usr/lib/os-release"));
    let [lsb_release, redhat_release] =
        ["/etc/lsb-release", "/etc/redhat-release"].map(probe::read);
    let grains = describe(
        &os_release.unwrap_or_default(),
        &lsb_release.unwrap_or_default(),
        &redhat_release.unwrap_or_default(),
    );
    let is_debian = grains
        .get("os_family")
        .is_some_and(|family| family == "Debian");
    let machine = || {
        rustix::system::uname()
            .machine()
            .to_string_lossy()
            .into_owned()
    };
    let arch = match std::env::consts::ARCH {
        _ if !is_debian => machine(),
        "x86_64" => "amd64".into(),
        "aarch64" => "arm64".into(),
        _ => probe::run("dpkg", &["--print-architecture"]).unwrap_or_else(machine),
    };
    grains.insert("osarch", arch);
    grains
}

fn field<'a>(file: &'a str, name: &str) -> Option<&'a str> {
    let (_, value) = probe::pairs(file, '=').find(|(key, _)| *key == name)?;
    Some(value.trim_matches(['"', '\'']))
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

fn describe(os_release: &str, lsb_release: &str, redhat_release: &str) -> Dict {
    let own = |name| field(os_release, name);
    let lsb = |name| field(lsb_release, name);
    let full_name = own("NAME").or(lsb("DISTRIB_ID")).unwrap_or("Linux");
    let os = match NAMES.iter().find(|(start, _)| full_name.starts_with(start)) {
        Some((_, os)) => (*os).to_owned(),
        None => full_name.replace(" GNU/Linux", "").replace(" Linux", ""),
    };
    let ids: Vec<_> = [own("ID"), own("ID_LIKE")]
        .into_iter()
        .flatten()
        .flat_map(str::split_whitespace)
        .collect();
    let family = FAMILIES
        .iter()
        .find(|(_, members)| ids.iter().any(|id| members.contains(id)));

    let (lsb_id, mut lsb_version, mut lsb_codename) = match lsb("DISTRIB_ID") {
        Some(id) => (id, lsb("DISTRIB_RELEASE"), lsb("DISTRIB_CODENAME")),
        None => (
            full_name,
            own("VERSION_ID"),
            own("VERSION_CODENAME").or(own("PRETTY_NAME")),
        ),
    };
    let mut release = lsb_version.or(own("VERSION_ID"));
    if full_name == "CentOS Linux" {
        // Its VERSION_ID lacks the minor release.
        let exact = redhat_release
            .split(' ')
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        (release, lsb_version) = (exact.or(release), None);
    }
    if matches!(&*os, "Rocky" | "AlmaLinux") {
        lsb_codename = lsb_codename.map(|name| in_parentheses(name).unwrap_or(name));
    }
    let codename = lsb_codename
        .filter(|name| !name.is_empty() && !name.contains("Red Hat"))
        .or_else(|| in_parentheses(own("VERSION")?).filter(|_| own("VERSION_CODENAME").is_none()));

    let grains = dict! {
        "os" => &os,
        "os_family" => family.map_or(&*os, |(family, _)| family),
        "oscodename" => codename.unwrap_or_default(),
        "osfullname" => full_name,
    };
    let lsb_grains = [
        ("lsb_distrib_id", Some(lsb_id)),
        ("lsb_distrib_release", lsb_version),
        ("lsb_distrib_codename", lsb_codename),
        ("lsb_distrib_description", lsb("DISTRIB_DESCRIPTION")),
    ];
    grains.update(
        &lsb_grains
            .into_iter()
            .filter(|(_, value)| value.is_some())
            .collect(),
    );
    grains.update(&release_grains(&os, full_name, release.unwrap_or_default()));
    grains
}

fn release_grains(os: &str, full_name: &str, release: &str) -> Dict {
    let part = |part: &str| part.parse().map_or_else(|_| part.into(), Value::Int);
    let parts: Vec<_> = release.split('.').map(part).collect();
    let name = if matches!(os, "Debian" | "Raspbian" | "AlmaLinux") {
        os
    } else {
        full_name
    };
    let version = if matches!(os, "Ubuntu" | "Pop" | "NixOS") {
        release.into()
    } else {
        parts[0].to_str()
    };
    let grains = dict! { "osrelease" => release, "osfinger" => format!("{name}-{version}") };
    if let Value::Int(major) = parts[0] {
        grains.insert("osmajorrelease", major);
    }
    grains.insert("osrelease_info", Value::Tuple(parts.into()));
    grains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_has_salts_values() {
        let ubuntu = "DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE=24.04\nDISTRIB_CODENAME=noble";
        for (os_release, lsb_release, expected) in [
            (
                "NAME='Debian GNU/Linux';ID=debian;VERSION_ID=12;VERSION_CODENAME=bookworm",
                "",
                "Debian|Debian|12|(12,)|bookworm|Debian-12",
            ),
            (
                "NAME=Ubuntu;ID=ubuntu;ID_LIKE=debian;VERSION_ID=24.04",
                ubuntu,
                "Ubuntu|Debian|24.04|(24, 4)|noble|Ubuntu-24.04",
            ),
            (
                "NAME='Rocky Linux';ID=rocky;ID_LIKE='rhel centos';VERSION_ID=9.4;PRETTY_NAME='Rocky Linux 9.4 (Blue Onyx)'",
                "",
                "Rocky|RedHat|9.4|(9, 4)|Blue Onyx|Rocky Linux-9",
            ),
            (
                "NAME='Red Hat Enterprise Linux';ID=rhel;VERSION_ID=9.4;VERSION='9.4 (Plow)';PRETTY_NAME='Red Hat Enterprise Linux 9.4 (Plow)'",
                "",
                "RedHat|RedHat|9.4|(9, 4)|Plow|Red Hat Enterprise Linux-9",
            ),
            (
                "NAME='CentOS Linux';ID=centos;VERSION_ID=7;PRETTY_NAME='CentOS Linux 7 (Core)'",
                "",
                "CentOS|RedHat|7.9.2009|(7, 9, 2009)|CentOS Linux 7 (Core)|CentOS Linux-7",
            ),
            (
                "NAME='Amazon Linux';ID=amzn;VERSION_ID=2023;PRETTY_NAME='Amazon Linux 2023'",
                "",
                "Amazon|RedHat|2023|(2023,)|Amazon Linux 2023|Amazon Linux-2023",
            ),
        ] {
            let grains = describe(
                &os_release.replace(';', "\n"),
                lsb_release,
                "CentOS Linux release 7.9.2009 (Core)",
            );
            let names = [
                "os",
                "os_family",
                "osrelease",
                "osrelease_info",
                "oscodename",
                "osfinger",
            ];
            assert_eq!(
                names
                    .map(|name| grains.get(name).unwrap().to_string())
                    .join("|"),
                expected
            );
        }
    }
}
