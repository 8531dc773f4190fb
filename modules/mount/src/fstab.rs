//! `/etc/fstab`, as `mount` reads it. An edit changes one line.

use saltern_lines::Lines;
use saltern_sdk::{Arg, Result, Value, bail, context, file, path};

use crate::options::Options;
use crate::table;

/// File systems whose device does not tell one line from another.
const SHARED_DEVICES: &str = "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph";

/// One line, without its escapes.
#[derive(Clone)]
pub struct Entry {
    pub device: String,
    pub name: String,
    pub fstype: String,
    pub opts: Options,
    pub dump: String,
    pub pass_num: String,
}

saltern_sdk::choice! {
    /// A field of a line.
    pub enum Field {
        Device = "device",
        Name = "name",
        Fstype = "fstype",
        Opts = "opts",
        Dump = "dump",
        PassNum = "pass_num",
    }
}

/// The fields by which to find an entry's line. With none, [`Fstab::find`] chooses.
pub struct MatchOn(pub Vec<Field>);

impl Arg for MatchOn {
    const TYPE: &'static str = "string or list";

    fn from_value(value: Value) -> Result<Self> {
        match value == "auto" {
            true => Ok(Self(Vec::new())),
            false => Vec::from_value(value).map(Self),
        }
    }
}

/// What an edit comes to.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Present,
    New,
    Change,
}

pub fn escape(text: &str) -> String {
    let escaped = |(at, c): (usize, char)| match c {
        ' ' | '\t' | '\n' | '\r' | '\\' => format!("\\{:03o}", c as u32),
        '#' if at == 0 => "\\043".to_owned(),
        _ => c.to_string(),
    };
    text.char_indices().map(escaped).collect()
}

/// Takes Salt's `\ ` for a blank too.
pub fn unescape(text: &str) -> String {
    let text = text.replace("\\ ", " ");
    let mut parts = text.split('\\');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.get(..3).and_then(|it| u8::from_str_radix(it, 8).ok()) {
            Some(byte) if byte.is_ascii() => {
                plain.extend([byte.into()].into_iter().chain(part[3..].chars()))
            }
            _ => plain.extend(['\\'].into_iter().chain(part.chars())),
        }
    }
    plain
}

/// The fields of `line`, and the comment after them.
fn split(line: &str) -> (Vec<&str>, &str) {
    let is_comment = |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with([' ', '\t']);
    let end = line
        .match_indices('#')
        .find(is_comment)
        .map_or(line.len(), |it| it.0);
    (line[..end].split_ascii_whitespace().collect(), &line[end..])
}

impl Entry {
    pub fn new(
        device: &str,
        name: &str,
        fstype: &str,
        opts: &Options,
        [dump, pass_num]: [u32; 2],
    ) -> Result<Self> {
        if [device, name, fstype].contains(&"") {
            bail!("A line of the fstab needs a device, a mount point and a type");
        }
        let opts = Options::parse(&unescape(&opts.0.join(",")));
        Ok(Self {
            device: unescape(device),
            name: unescape(name),
            fstype: fstype.to_owned(),
            opts: if opts.0.is_empty() {
                Options::parse("defaults")
            } else {
                opts
            },
            dump: dump.to_string(),
            pass_num: pass_num.to_string(),
        })
    }

    fn parse(line: &str) -> Option<Self> {
        let (fields, _) = split(line);
        let field = |at: usize, default| unescape(fields.get(at).copied().unwrap_or(default));
        (fields.len() >= 3).then(|| Self {
            device: field(0, ""),
            name: field(1, ""),
            fstype: field(2, ""),
            opts: Options::parse(&field(3, "defaults")),
            dump: field(4, "0"),
            pass_num: field(5, "0"),
        })
    }

    fn line(&self) -> String {
        let Self { dump, pass_num, .. } = self;
        let [device, name, fstype, opts] = [
            &self.device,
            &self.name,
            &self.fstype,
            &self.opts.0.join(","),
        ]
        .map(|it| escape(it));
        format!("{device}\t\t{name}\t{fstype}\t{opts}\t{dump} {pass_num}")
    }

    pub fn is_at(&self, name: &str) -> bool {
        path::normalize(&self.name) == path::normalize(name)
    }

    pub fn is_of(&self, device: &str) -> bool {
        self.device.replace('"', "") == device.replace('"', "")
    }

    pub fn is_swap(&self) -> bool {
        self.fstype == "swap"
    }

    fn agrees(&self, other: &Self, fields: &[Field]) -> bool {
        fields.iter().all(|field| match field {
            Field::Device => self.is_of(&other.device),
            Field::Name => self.is_at(&other.name),
            Field::Fstype => self.fstype == other.fstype,
            Field::Opts => self.opts.is_same(&other.opts),
            Field::Dump => self.dump == other.dump,
            Field::PassNum => self.pass_num == other.pass_num,
        })
    }

    fn is_same(&self, other: &Self) -> bool {
        use Field::*;
        self.agrees(other, &[Device, Name, Fstype, Opts, Dump, PassNum])
    }
}

pub struct Fstab {
    path: String,
    file: Lines,
}

impl Fstab {
    /// A missing file has no entries.
    pub fn read(path: &str) -> Result<Self> {
        let (path, file) = (path.to_owned(), Lines::read(path)?);
        Ok(Self { path, file })
    }

    /// Reads one to add to. A missing file is more likely a misspelt path than a machine's first mount.
    pub fn open(path: &str) -> Result<Self> {
        if !file::exists(path)? {
            bail!("Bad config file \"{path}\": it does not exist");
        }
        Self::read(path)
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, Entry)> {
        let lines = self.file.lines.iter().enumerate();
        lines.filter_map(|(at, line)| Some((at, Entry::parse(line)?)))
    }

    /// The line that stands for `wanted`. Unless `match_on` says otherwise, that is the one for its mount
    /// point, or else one for its device at a point that is not in use.
    pub fn find(&self, wanted: &Entry, match_on: &MatchOn) -> Result<Option<(usize, Entry)>> {
        let best = |fields: &[Field]| {
            let found = self.entries().filter(|(_, it)| it.agrees(wanted, fields));
            found.max_by_key(|(_, it)| {
                (
                    it.is_same(wanted),
                    it.is_at(&wanted.name),
                    it.is_of(&wanted.device),
                )
            })
        };
        if !match_on.0.is_empty() {
            return Ok(best(&match_on.0));
        }
        if wanted.is_swap() {
            return Ok(best(&[Field::Device]));
        }
        let is_shared =
            SHARED_DEVICES.split(' ').any(|it| it == wanted.fstype) || wanted.opts.is_bind();
        match (best(&[Field::Name]), best(&[Field::Device])) {
            (None, Some((at, old))) if !is_shared && table::at(&old.name)?.is_none() => {
                Ok(Some((at, old)))
            }
            (named, _) => Ok(named),
        }
    }

    /// Puts `wanted` in the place of the line that was `found`, or else adds it.
    pub fn set(&mut self, wanted: &Entry, found: Option<&(usize, Entry)>) -> Edit {
        match found {
            Some((_, old)) if old.is_same(wanted) => Edit::Present,
            Some(&(at, _)) => {
                let line = format!("{} {}", wanted.line(), split(&self.file.lines[at]).1);
                self.file.lines[at] = line.trim_end().to_owned();
                Edit::Change
            }
            None => {
                // `mount -a` goes in order, so a later line would hide the mounts within it.
                let is_within =
                    |it: &Entry| !wanted.is_swap() && path::below(&it.name, &wanted.name).is_some();
                let first = self
                    .entries()
                    .find(|(_, it)| is_within(it) && !it.is_at(&wanted.name));
                let at = first.map_or(self.file.lines.len(), |it| it.0);
                self.file.lines.insert(at, wanted.line());
                Edit::New
            }
        }
    }

    /// Removes the entries that `matches` accepts, and says whether there were any.
    pub fn remove(&mut self, matches: impl Fn(&Entry) -> bool) -> bool {
        let before = self.file.lines.len();
        (self.file.lines).retain(|line| !Entry::parse(line).is_some_and(|it| matches(&it)));
        self.file.lines.len() < before
    }

    /// Fails if the policy would refuse [`Self::save`].
    pub fn plan(&self) -> Result<()> {
        self.file.plan(&self.path)
    }

    /// Writes it, or in a dry run only judges that.
    pub fn save(&self) -> Result<()> {
        match context::is_test() {
            true => self.plan(),
            false => self.file.write(&self.path),
        }
    }
}
