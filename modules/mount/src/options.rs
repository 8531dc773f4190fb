//! Mount options, and how the kernel shows them.

use saltern_sdk::mount::Entry;
use saltern_sdk::{Arg, Args, Map, Result, Value, ValueExt, file};

/// Options, and names of options, that the kernel does not list.
const UNLISTED: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials \
    defaults delay_connect direct-io-mode group intr loop noauto nobootwait nofail nointr nonempty \
    nouser owner password port rbind reconnect remount retry secretfile soft transform_symlinks users";

/// Options that hold while the kernel does not list their opposites.
const OPPOSITES: [(&str, &str); 9] = [
    ("rw", "ro"),
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("dev", "nodev"),
    ("async", "sync"),
    ("atime", "noatime"),
    ("diratime", "nodiratime"),
    ("strictatime", "relatime"),
    ("norelatime", "relatime"),
];

/// A list of options, given as one or as text with commas.
#[derive(Clone, Default)]
pub struct Options(pub Vec<String>);

impl Arg for Options {
    const TYPE: &'static str = "string or list";

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self::parse(&Vec::<String>::from_value(value)?.join(",")))
    }
}

impl Options {
    /// A comma within quotes, as in an SELinux context, parts nothing.
    pub fn parse(text: &str) -> Self {
        let mut is_quoted = false;
        let options = text.split(|c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        });
        let options = options.map(str::trim).filter(|it| !it.is_empty());
        Self(options.map(str::to_owned).collect())
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|it| it == option)
    }

    pub fn is_bind(&self) -> bool {
        self.has("bind") || self.has("rbind")
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.iter().all(|it| other.has(it)) && other.0.iter().all(|it| self.has(it))
    }

    /// Adds the restrictions that `entry` has, unless these lift them or they are `dropped`.
    pub fn keep_restrictions(&mut self, entry: &Entry, dropped: &[String]) {
        for (lifted, restriction) in &OPPOSITES[..4] {
            let is_it = |it: &String| it == restriction;
            let is_chosen = self.has(lifted) || self.has(restriction) || dropped.iter().any(is_it);
            if !is_chosen && entry.options.iter().any(is_it) {
                self.0.push((*restriction).to_owned());
            }
        }
    }
}

/// What a state says of options that the kernel shows otherwise, or not at all.
#[derive(Args)]
pub struct Hints {
    /// Options that the kernel does not list, and that so never call for a remount.
    extra_mount_invisible_options: Vec<String>,
    /// The same for options with any value, by name.
    extra_mount_invisible_keys: Vec<String>,
    /// Such names, for each type of file system.
    extra_mount_ignore_fs_keys: Map,
    /// Options, each with the form in which the kernel lists it.
    extra_mount_translate_options: Map,
    /// More options that the kernel does not list.
    hidden_opts: Option<Options>,
}

impl Hints {
    /// Those of `wanted` that are not in effect at `entry`, sorted.
    pub fn missing(&self, wanted: &Options, entry: &Entry) -> Vec<String> {
        let shown = |option: &str| self.shown(option, &entry.fstype);
        let wanted = wanted
            .0
            .iter()
            .filter(|it| !self.is_unlisted(it, &entry.fstype));
        let mut missing: Vec<_> = wanted
            .map(|it| shown(it))
            .filter(|it| !holds(it, entry))
            .collect();
        missing.sort();
        missing
    }

    /// Those of `old` that are no longer wanted, and are still in effect.
    pub fn dropped(&self, old: &Options, wanted: &Options, entry: &Entry) -> Vec<String> {
        let is_kept = |option: &str| wanted.0.iter().any(|it| key(it) == key(option));
        let is_usual = |option: &str| matches!(option, "rw" | "relatime");
        let gone = old.0.iter().filter(|it| !is_kept(it) && !is_usual(it));
        gone.filter(|it| lists(entry, &self.shown(it, &entry.fstype)))
            .cloned()
            .collect()
    }

    fn is_unlisted(&self, option: &str, fstype: &str) -> bool {
        let key = key(option);
        let of_type = self.extra_mount_ignore_fs_keys.get(fstype).cloned();
        let of_type = Vec::<String>::from_value(of_type.unwrap_or_default()).unwrap_or_default();
        let hidden = self.hidden_opts.iter().flat_map(|it| &it.0);
        UNLISTED.split(' ').any(|it| it == key)
            || option == "user"
            || key.starts_with("x-")
            || key.starts_with("X-")
            || (fstype, key) == ("ramfs", "size")
            || hidden
                .chain(&self.extra_mount_invisible_options)
                .any(|it| it == option)
            || (self.extra_mount_invisible_keys.iter().chain(&of_type)).any(|it| it == key)
    }

    /// `option` as the kernel would list it.
    fn shown(&self, option: &str, fstype: &str) -> String {
        if let Some(shown) = self.extra_mount_translate_options.get(option) {
            return shown.to_text();
        }
        let shown = match option.split_once('=') {
            None if matches!(option, "tcp" | "udp") => Some(format!("proto={option}")),
            Some(("user", name)) if fstype == "cifs" => Some(format!("username={name}")),
            Some(("nfsvers", version)) => Some(format!("vers={version}")),
            Some(("uid", name)) => file::find_user(name).map(|it| format!("uid={}", it.uid)),
            Some(("gid", name)) => file::find_group(name).map(|it| format!("gid={}", it.gid)),
            Some(("size", size)) => kibibytes(size).map(|size| format!("size={size}k")),
            _ => None,
        };
        shown.unwrap_or_else(|| option.to_owned())
    }
}

fn key(option: &str) -> &str {
    option.split('=').next().unwrap_or_default()
}

/// A size in whole pages of 4 KiB. It may be a share of the memory.
fn kibibytes(size: &str) -> Option<u64> {
    let digits = size.trim_end_matches(|c: char| !c.is_ascii_digit());
    let number: u64 = digits.parse().ok()?;
    let bytes = match size[digits.len()..].to_ascii_lowercase().as_str() {
        "" => number,
        "%" => {
            let memory = file::read_text("/proc/meminfo").ok()??;
            let total: u64 = memory.split_whitespace().nth(1)?.parse().ok()?;
            total.checked_mul(number)?.checked_mul(1024)? / 100
        }
        unit => number
            .checked_mul(1024 << (10 * ["k", "m", "g", "t"].iter().position(|it| *it == unit)?))?,
    };
    Some(bytes.div_ceil(4096) * 4)
}

fn lists(entry: &Entry, option: &str) -> bool {
    let is_mode = key(option).ends_with("mode") || key(option).ends_with("mask");
    let mode = |text: &str| u32::from_str_radix(text.split_once('=')?.1, 8).ok();
    let is_it = |listed: &String| {
        listed == option
            || is_mode
                && key(listed) == key(option)
                && mode(listed).is_some()
                && mode(listed) == mode(option)
            || key(option) == "vers" && listed.starts_with(&format!("{option}."))
    };
    entry.options.iter().chain(&entry.super_options).any(is_it)
}

fn holds(option: &str, entry: &Entry) -> bool {
    if let Some((_, opposite)) = OPPOSITES.iter().find(|(it, _)| *it == option) {
        return !lists(entry, opposite);
    }
    // A tmpfs lists none of its defaults, and a remount changes neither its mode nor its owner.
    let is_default =
        entry.fstype == "tmpfs" && matches!(option, "mode=1777" | "mode=01777" | "uid=0" | "gid=0");
    let is_silent = || !entry.super_options.iter().any(|it| key(it) == key(option));
    let is_half = || {
        key(option) == "size"
            && entry.fstype == "tmpfs"
            && kibibytes("50%").is_some_and(|half| {
                (half.saturating_sub(4)..=half).any(|it| option == format!("size={it}k"))
            })
    };
    lists(entry, option) || is_silent() && (is_default || is_half())
}
