//! All that dpkg or rpm records of installed packages.

use std::collections::BTreeSet;

use saltern_sdk::pkg::{self, Manager};
use saltern_sdk::{Error, Map, Result, Value, bail, file, function, json};
use time::UtcDateTime;

use crate::tools::{ENGLISH, tool};

/// Each of Salt's keys, and what asks the tool for it.
type Fields = &'static [(&'static str, &'static str)];

const DPKG: Fields = &[
    ("name", "${Package}"),
    ("status", "${db:Status-Status}"),
    ("revision", "${binary:Revision}"),
    ("architecture", "${Architecture}"),
    ("packager", "${Maintainer}"),
    ("source", "${source:Package}"),
    ("version", "${Version}"),
    ("group", "${Section}"),
    ("vendor", "${Origin}"),
    ("url", "${Homepage}"),
    ("install_date", "${db-fsys:Last-Modified}"),
    ("description", "${Description}\n"),
];

const RPM: Fields = &[
    ("name", "%{NAME}"),
    (
        "relocations",
        "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|",
    ),
    ("version", "%{VERSION}"),
    ("vendor", "%{VENDOR}"),
    ("release", "%{RELEASE}"),
    ("epoch", "%|EPOCH?{%{EPOCH}}|"),
    ("edition", "%{EVR}"),
    ("build_date_time_t", "%{BUILDTIME}"),
    ("build_date", "%{BUILDTIME}"),
    ("install_date_time_t", "%{INSTALLTIME}"),
    ("install_date", "%{INSTALLTIME}"),
    ("build_host", "%{BUILDHOST}"),
    ("group", "%{GROUP}"),
    ("source", "%{SOURCERPM}"),
    ("size", "%{LONGSIZE}"),
    ("arch", "%{ARCH}"),
    ("license", "%|LICENSE?{%{LICENSE}}|"),
    (
        "signature",
        "%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%{RSAHEADER:pgpsig}}|",
    ),
    ("packager", "%|PACKAGER?{%{PACKAGER}}|"),
    ("url", "%|URL?{%{URL}}|"),
    ("summary", "%{SUMMARY}"),
    ("description", "%{DESCRIPTION}"),
];

/// ASCII's separators of fields and of records.
const FIELD: &str = "\x1f";
const RECORD: &str = "\x1e";

/// The description, licence, dates and other fields of installed packages.
#[function(needs(
    ENGLISH,
    list_packages(),
    probe("dpkg-query", "--show", "--showformat", "*", "--", "**"),
    probe("rpm", "--query", "--all", "--queryformat", "*", "--", "**"),
    read("/usr/share/doc/**")
))]
fn info_installed(
    /// The packages. The default is all.
    #[arg(variadic)]
    names: Vec<String>,
    /// Fail if a package is not installed.
    #[arg(default = true)]
    failhard: bool,
    /// Give only these fields.
    attr: Vec<String>,
    /// With dnf, list each installed version of a package, newest first.
    all_versions: bool,
) -> Result<Map> {
    for name in names.iter().filter(|_| failhard) {
        if pkg::installations(name)?.is_empty() {
            bail!("Error getting packages information: {name} is not installed");
        }
    }
    let records = match pkg::current_manager()? {
        Manager::Apt => from_dpkg(&names)?,
        Manager::Dnf => from_rpm(&names)?,
    };
    let wanted = Vec::from_iter(attr.iter().flat_map(|keys| keys.split(',')));
    let mut info = Map::new();
    for (name, mut record) in records {
        record.retain(|key, _| match key.as_str() {
            "edition" => all_versions,
            key => wanted.is_empty() || wanted.contains(&key),
        });
        if !all_versions {
            info.entry(name).or_insert(record.into());
        } else if let Value::Array(versions) = info.entry(name).or_insert(json!([])) {
            versions.push(record.into());
        }
    }
    Ok(info)
}

fn from_dpkg(names: &[String]) -> Result<Vec<(String, Map)>> {
    let mut records = query(&["dpkg-query", "--show", "--showformat"], DPKG, names)?;
    records.retain_mut(|(_, record)| record.shift_remove("status") == Some("installed".into()));
    for (name, record) in &mut records {
        let licences = licences(name)?;
        if !licences.is_empty() {
            record.insert("license".into(), licences.into());
        }
    }
    Ok(records)
}

/// Newest first.
fn from_rpm(names: &[String]) -> Result<Vec<(String, Map)>> {
    let mut records = query(&["rpm", "--query", "--all", "--queryformat"], RPM, names)?;
    records
        .retain_mut(|(name, record)| record.shift_remove("name").is_some() && name != "gpg-pubkey");
    let edition = |record: &Map| {
        record
            .get("edition")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    records.sort_by(|(name, one), (other_name, other)| {
        let by_age = || {
            pkg::compare_versions(&edition(other), &edition(one))
                .unwrap_or_default()
                .cmp(&0)
        };
        name.cmp(other_name).then_with(by_age)
    });
    Ok(records)
}

/// Each package's name, its description, and its other `fields` that are not empty.
fn query(command: &[&str], fields: Fields, names: &[String]) -> Result<Vec<(String, Map)>> {
    let format = Vec::from_iter(fields.iter().map(|field| field.1)).join(FIELD) + RECORD;
    let command = tool(command[0]).args(command[1..].iter().copied());
    let output = command.args([&format, "--"]).args(names).output()?;
    // The status is 1 for a name that matches nothing, too.
    if output.code() > 1 {
        bail!(
            "Error getting packages information: {}",
            output.stderr_text()
        );
    }
    let record = |text: &str| {
        let values = fields.iter().zip(text.split(FIELD));
        let values = values.filter(|((key, _), text)| !text.is_empty() || *key == "description");
        let record: Map = values
            .map(|((key, _), text)| (key.to_string(), value(key, text)))
            .collect();
        Some((record.get("name")?.as_str()?.to_owned(), record))
    };
    Ok(output
        .stdout_text()
        .split(RECORD)
        .filter_map(record)
        .collect())
}

fn value(key: &str, text: &str) -> Value {
    let time = text
        .parse()
        .ok()
        .and_then(|seconds| UtcDateTime::from_unix_timestamp(seconds).ok());
    match time {
        Some(time) if key.ends_with("_time_t") => time.unix_timestamp().into(),
        Some(time) if key.ends_with("_date") => {
            let (hour, minute, second) = time.as_hms();
            format!("{}T{hour:02}:{minute:02}:{second:02}Z", time.date()).into()
        }
        _ => text.trim_end_matches(' ').into(),
    }
}

/// The licences that a Debian package's copyright file names.
fn licences(name: &str) -> Result<String> {
    let bytes = match file::read(&format!("/usr/share/doc/{name}/copyright")) {
        // A few packages link their folder to one outside /usr/share/doc.
        Err(Error::Denied(_)) => None,
        read => read?,
    };
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let named = text
        .lines()
        .filter_map(|line| line.strip_prefix("License:"));
    Ok(Vec::from_iter(BTreeSet::from_iter(named.map(str::trim))).join(", "))
}
