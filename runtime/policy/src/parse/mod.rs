//! Reading policy files. `docs/policy.md` is the contract.

mod actions;
mod field;

use std::path::{Path, PathBuf};

use saltern_formats::{text, yaml};

use self::field::Field;
use crate::bounds::{Bounds, Entry, Key};
use crate::capability::Kind;
use crate::manifest::is_name;
use crate::policy::{ModuleEntry, Rule};
use crate::probes::Probe;
use crate::signing::{Extra, SignRule};
use crate::{Limits, Line, Policy, Profile, Retention, SecretKey, Tenant, Verb};

/// What is wrong with a policy file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}: {message}", file.display())]
#[non_exhaustive]
pub struct PolicyError {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The cause, and the fix where one is known.
    pub message: String,
}

type Result<T = ()> = std::result::Result<T, PolicyError>;

impl Policy {
    /// Merges files, each a name and its bytes, in the order given. Lists add up, maps merge by key, and
    /// for anything else the last file wins.
    pub fn parse<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<Self> {
        Self::default().merged(files)
    }

    /// The same policy with more files.
    pub(crate) fn merged<'a>(
        self,
        files: impl IntoIterator<Item = (&'a Path, &'a [u8])>,
    ) -> Result<Self> {
        let mut reader = Reader {
            policy: self,
            ..Reader::default()
        };
        for (file, bytes) in files {
            let document = text::decode(bytes)
                .and_then(|text| yaml::parse_with_lines(&text, &Default::default()));
            let (value, lines) = document.map_err(|error| PolicyError {
                file: file.to_owned(),
                line: error.position.map_or(1, |position| position.line),
                message: error.message,
            })?;
            reader.document(&Field::root(file, &lines, value))?;
        }
        // A module may name a signer that a later file defines.
        let mut policy = reader.policy;
        let mut signers = reader.signers_wanted.into_iter();
        let mut marks = reader.marks_wanted.into_iter();
        let is_meant = |name: &str| {
            policy.reserves(name) || policy.trusts_tree && !policy.is_tenants_file(name)
        };
        let unmet = signers
            .find(|(name, _)| !policy.signers.contains_key(name))
            .or_else(|| marks.find(|(name, _)| !is_meant(name)));
        if let Some((_, error)) = unmet {
            return Err(error);
        }
        actions::check(&policy)?;
        for (name, module) in &mut policy.modules.written {
            module.is_trusted = policy.trusted.contains_key(name);
            module.allow_probes();
        }
        Ok(policy)
    }
}

#[derive(Default)]
struct Reader {
    policy: Policy,
    /// Each signer that a module names, and the error if no file defines it.
    signers_wanted: Vec<(String, PolicyError)>,
    /// Each file whose entry means nothing without a digest, a signer or `trust`, and the error if no
    /// file gives one.
    marks_wanted: Vec<(String, PolicyError)>,
}

impl Reader {
    fn document(&mut self, root: &Field<'_>) -> Result {
        const KEYS: &[&str] = &[
            "profile", "enforce", "rules", "public", "secrets", "limits", "journal", "signers",
            "trust", "modules", "tenants", "proxies", "actions",
        ];
        for field in root.entries()? {
            let policy = &mut self.policy;
            match field.key() {
                "profile" => policy.profile = Some(profile(&field)?),
                "enforce" => policy.unenforced = (!field.flag()?).then(|| field.line()),
                "trust" => {
                    policy.trusted.extend(field.list(trusted)?);
                    policy.trusts_tree |= policy.trusted.remove("tree").is_some();
                }
                "rules" => policy.rules.extend(field.list(rule)?),
                "public" => policy.public.extend(entries(&field, Kind::Path)?),
                "secrets" => policy.secrets.extend(field.list(secret_key)?),
                "limits" => limits(&field, &mut policy.limits, CALL_LIMITS)?,
                "journal" => retention(&field, &mut policy.journal)?,
                "signers" => {
                    for signer in named(&field)? {
                        policy
                            .signers
                            .insert(signer.key().to_owned(), signer.text()?);
                    }
                }
                "modules" => (field.entries()?)
                    .iter()
                    .try_for_each(|module| self.module(module))?,
                "actions" => actions::actions(&field, &mut policy.actions)?,
                "tenants" => {
                    for entry in named(&field)? {
                        tenant(
                            &entry,
                            policy.tenants.entry(entry.key().to_owned()).or_default(),
                        )?;
                    }
                }
                "proxies" => {
                    for section in field.entries()? {
                        let own = policy.proxies.entry(section.key().to_owned()).or_default();
                        (section.entries()?.iter())
                            .try_for_each(|list| bounds(list, own, &[], false))?;
                    }
                }
                _ => bounds(&field, &mut policy.bounds, KEYS, false)?,
            }
            if field.key() == Key::Write.name() {
                self.policy.write_line = Some(field.line());
            }
        }
        Ok(())
    }

    fn module(&mut self, section: &Field<'_>) -> Result {
        const KEYS: &[&str] = &[
            "digest",
            "signer",
            "replaces_builtin",
            "probes",
            "profile",
            "limits",
        ];
        if !is_name(section.key()) {
            let error = section.error(
                "must be named with letters, digits, _ and -, or be a Python file with its digest or its signer. \
                 The minion's own files need neither under trust: [tree]",
            );
            self.marks_wanted.push((section.key().to_owned(), error));
        }
        let module: &mut ModuleEntry = self
            .policy
            .modules
            .written
            .entry(section.key().to_owned())
            .or_default();
        for field in section.entries()? {
            match field.key() {
                "digest" => module.digest = Some(digest(&field)?),
                "signer" => {
                    let name = field.text()?;
                    self.signers_wanted.push((
                        name.clone(),
                        field.error(format!("names {name}, which is not under signers")),
                    ));
                    module.signer = Some(name);
                }
                "probes" => module.probes.extend(field.list(probe)?),
                "replaces_builtin" => module.replaces_builtin = field.flag()?,
                "profile" => module.profile = Some(profile(&field)?),
                "limits" => limits(&field, &mut module.limits, CALL_LIMITS)?,
                _ => bounds(&field, &mut module.bounds, KEYS, true)?,
            }
        }
        Ok(())
    }
}

/// The entries of a map whose keys become parts of paths and messages.
fn named<'a>(field: &Field<'a>) -> Result<Vec<Field<'a>>> {
    let entries = field.entries()?;
    match entries.iter().find(|entry| !is_name(entry.key())) {
        Some(entry) => Err(entry.error("must be named with letters, digits, _ and -")),
        None => Ok(entries),
    }
}

fn tenant(section: &Field<'_>, tenant: &mut Tenant) -> Result {
    const KEYS: &[&str] = &[
        "user",
        "master_users",
        "actions",
        "file_roots",
        "pillar_roots",
        "profile",
        "limits",
        "background",
    ];
    for field in section.entries()? {
        match field.key() {
            "user" => (tenant.user, tenant.user_line) = (Some(field.text()?), Some(field.line())),
            "actions" => actions::offers(&field, &mut tenant.actions)?,
            "master_users" => tenant.master_users.extend(field.list(Field::text)?),
            "file_roots" => tenant.file_roots.extend(field.list(Field::path)?),
            "pillar_roots" => tenant.pillar_roots.extend(field.list(Field::path)?),
            "profile" => tenant.profile = Some(profile(&field)?),
            "limits" => limits(
                &field,
                &mut tenant.limits,
                &["memory", "time", "wait", "disk", "jobs", "processes"],
            )?,
            "background" => tenant.background = field.flag()?,
            name if (Key::ALL.iter()).any(|key| key.is_machine_wide() && key.name() == name) => {
                return Err(field.error(
                    "acts on the whole machine, so no tenant can have it. Remove it, and offer the tenant an action that does this",
                ));
            }
            _ => bounds(&field, &mut tenant.bounds, KEYS, false)?,
        }
        if field.key() == "sign" {
            tenant.sign_line = Some(field.line());
        }
    }
    Ok(())
}

/// Reads a key that is none of its section's `others`, and so must be a list of what is allowed.
fn bounds(
    field: &Field<'_>,
    bounds: &mut Bounds,
    others: &[&'static str],
    of_module: bool,
) -> Result {
    if field.key() == "sign" {
        bounds
            .sign
            .get_or_insert_default()
            .extend(field.list(sign_rule)?);
        return Ok(());
    }
    let keys = Key::ALL
        .iter()
        .filter(|key| of_module || !key.is_for_modules());
    let Some(&key) = keys.clone().find(|key| key.name() == field.key()) else {
        let known: Vec<_> = others
            .iter()
            .copied()
            .chain(keys.map(|key| key.name()))
            .chain(["sign"])
            .collect();
        return Err(field.unknown(&known));
    };
    let listed = match key {
        Key::Services => field.list(services)?.concat(),
        _ => entries(field, key.kind())?,
    };
    bounds.lists.entry(key).or_default().extend(listed);
    Ok(())
}

/// An item of `services`: a name, or a map from names to their verbs.
fn services(item: &Field<'_>) -> Result<Vec<Entry>> {
    if !item.is_map() {
        return Ok(vec![entry(item, Kind::Name)?]);
    }
    let verb = |word: &Field<'_>| {
        let (text, known) = (word.text()?, Verb::ALL.map(Verb::name).join(", "));
        Verb::from_name(&text)
            .ok_or_else(|| word.error(format!("must be one of {known}, and is {text:?}")))
    };
    let limited = |service: &Field<'_>| {
        let mut entry = Entry::parse(Kind::Name, service.key()).map_err(|it| service.error(it))?;
        let verbs = service.list(verb)?;
        if verbs.is_empty() {
            return Err(
                service.error("lists no verb. Write [status] to allow only asking about it")
            );
        }
        (entry.line, entry.verbs) = (Some(service.line()), Some(verbs.into_iter().collect()));
        Ok(entry)
    };
    item.entries()?.iter().map(limited).collect()
}

fn entries(field: &Field<'_>, kind: Kind) -> Result<Vec<Entry>> {
    field.list(|item| entry(item, kind))
}

fn entry(item: &Field<'_>, kind: Kind) -> Result<Entry> {
    let text = item.text()?;
    let mut entry =
        Entry::parse(kind, &text).map_err(|problem| item.error(format!("{problem}: {text:?}")))?;
    entry.line = Some(item.line());
    Ok(entry)
}

fn probe(item: &Field<'_>) -> Result<Probe> {
    entry(item, Probe::key_of(&item.text()?).kind()).map(Probe::new)
}

/// An item of `trust`.
fn trusted(item: &Field<'_>) -> Result<(String, Line)> {
    match item.text()? {
        name if is_name(&name) => Ok((name, item.line())),
        other => Err(item.error(format!(
            "must be tree or the name of a library, and is {other:?}"
        ))),
    }
}

fn rule(item: &Field<'_>) -> Result<Rule> {
    item.only(&["paths", "max_mode"])?;
    Ok(Rule {
        paths: entries(&item.required("paths")?, Kind::Path)?,
        max_mode: item.required("max_mode")?.mode()?,
    })
}

fn secret_key(item: &Field<'_>) -> Result<SecretKey> {
    Ok(SecretKey {
        pattern: item.text()?,
        line: item.line(),
    })
}

fn sign_rule(item: &Field<'_>) -> Result<SignRule> {
    const KEYS: &[&str] = &[
        "ca",
        "names",
        "max_days",
        "serial",
        "subject",
        "usages",
        "extensions",
    ];
    let mut extras = Vec::new();
    for field in item.only(KEYS)? {
        match field.key() {
            "serial" => extras.extend(field.flag()?.then_some(Extra::Serial)),
            "subject" => {
                for part in field.entries()? {
                    let extra = |value| Extra::Subject(part.key().to_owned(), value);
                    extras.extend(part.list(Field::text)?.into_iter().map(extra));
                }
            }
            "usages" => extras.extend(field.list(|it| it.text().map(Extra::Usage))?),
            "extensions" => extras.extend(field.list(|it| it.text().map(Extra::Extension))?),
            _ => {}
        }
    }
    Ok(SignRule {
        ca: item.required("ca")?.path()?,
        names: item.required("names")?.list(Field::text)?,
        max_days: item.get("max_days").map(|days| days.count()).transpose()?,
        extras,
    })
}

const CALL_LIMITS: &[&str] = &["memory", "time", "wait", "disk"];

fn limits(section: &Field<'_>, limits: &mut Limits, keys: &[&str]) -> Result {
    for field in section.only(keys)? {
        match field.key() {
            "memory" => limits.memory = Some(field.size()?),
            "time" => limits.time = Some(field.duration()?),
            "wait" => limits.wait = Some(field.duration()?),
            "disk" => limits.disk = Some(field.size()?),
            "processes" => limits.processes = Some(field.count()?),
            _ => limits.jobs = Some(field.count()?),
        }
    }
    Ok(())
}

fn retention(section: &Field<'_>, retention: &mut Retention) -> Result {
    for field in section.only(&["max_age", "max_size", "max_file", "max_removed"])? {
        match field.key() {
            "max_age" => retention.max_age = field.duration()?,
            "max_size" => retention.max_size = field.size()?,
            "max_removed" => retention.max_removed = Some(field.size()?),
            _ => retention.max_file = field.size()?,
        }
    }
    Ok(())
}

fn profile(field: &Field<'_>) -> Result<Profile> {
    match field.text()?.as_str() {
        "standard" => Ok(Profile::Standard),
        "strict" => Ok(Profile::Strict),
        other => Err(field.error(format!("must be standard or strict, and is {other:?}"))),
    }
}

fn digest(field: &Field<'_>) -> Result<String> {
    let text = field.text()?.to_ascii_lowercase();
    match text.strip_prefix("sha256:") {
        Some(hex) if hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            Ok(text)
        }
        _ => Err(field.error("must be sha256: and 64 hex digits")),
    }
}
