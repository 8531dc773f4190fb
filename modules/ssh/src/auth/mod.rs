//! `authorized_keys` files.

pub mod functions;
pub mod states;

use saltern_lines::{Line, Lines};
use saltern_sdk::{Args, Result, ResultExt, bail, sources};

use crate::key::{self, Fingerprints};
use crate::place::Place;

const INVALID: &str = "Invalid public ssh key, most likely has spaces or invalid syntax";

/// One line of the file.
#[derive(Clone, PartialEq)]
struct Key {
    /// Joined by commas.
    options: String,
    enc: String,
    key: String,
    comment: String,
}

impl Key {
    /// Reads a line as sshd does: the options end at the first blank outside quotes.
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let first = split_unquoted(line, &[' ', '\t'])
            .next()
            .filter(|first| !first.starts_with('#'))?;
        let options = if key::is_type(first) { "" } else { first };
        let mut words = line[options.len()..].split_whitespace();
        Some(Self {
            options: options.into(),
            enc: words.next().filter(|word| key::is_type(word))?.into(),
            key: words.next()?.into(),
            comment: Vec::from_iter(words).join(" "),
        })
    }

    fn new(key: &str, enc: &str, comment: &str, options: &[Line]) -> Result<Self> {
        Ok(Self {
            options: join(options),
            enc: key::type_of(key, enc)?,
            key: key.into(),
            comment: Vec::from_iter(comment.split_whitespace()).join(" "),
        })
    }

    fn line(&self) -> String {
        let Self {
            options,
            enc,
            key,
            comment,
        } = self;
        format!("{options} {enc} {key} {comment}")
            .trim_start()
            .into()
    }

    /// Whether blanks have cut the key, as YAML's folding does, so that its rest passes for a comment.
    fn is_folded(&self) -> bool {
        let mut joined = self.key.clone();
        key::own_type(&joined).is_none()
            && self.comment.split(' ').any(|word| {
                joined += word;
                key::own_type(&joined).is_some()
            })
    }

    /// Whether sshd would read its line as this key, and no part of it as another.
    fn is_valid(&self) -> bool {
        key::is_base64(&self.key)
            && !self.is_folded()
            && Self::parse(&self.line()).as_ref() == Some(self)
    }
}

fn join(options: &[Line]) -> String {
    Vec::from_iter(options.iter().map(|option| &**option)).join(",")
}

/// The options of `weak` that `strong` does not name, and then those of `strong`. So no restriction is lost.
fn combine(weak: &str, strong: &str) -> String {
    let list = |options| split_unquoted(options, &[',']).filter(|option| !option.is_empty());
    let name = |option: &str| option.split('=').next().map(str::to_lowercase);
    let kept = list(weak).filter(|option| list(strong).all(|other| name(other) != name(option)));
    Vec::from_iter(kept.chain(list(strong))).join(",")
}

/// Whether a line is meant as a key: it is neither blank nor a comment.
fn is_entry(line: &str) -> bool {
    line.trim_start().starts_with(|c| c != '#')
}

fn split_unquoted<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\';
        !quoted && separators.contains(&c)
    })
}

/// The keys in a source, with `options` added to their own.
fn fetch(source: &str, options: &[Line]) -> Result<Vec<Key>> {
    let Some(fetched) = sources::fetch(source, None).optional()? else {
        bail!("Failed to add the ssh key. Source file {source} is missing");
    };
    let file = Lines::decode(fetched.content.to_bytes()?, None, source)?;
    let mut keys = Vec::new();
    for (number, line) in (1..).zip(&file.lines).filter(|(_, line)| is_entry(line)) {
        let Some(key) = Key::parse(line).filter(Key::is_valid) else {
            bail!("Line {number} of {source} is not a public key. Is file properly formatted?");
        };
        keys.push(Key {
            options: combine(&key.options, &join(options)),
            enc: key::type_of(&key.key, &key.enc)?,
            ..key
        });
    }
    if keys.is_empty() {
        bail!("No keys detected in {source}. Is file properly formatted?");
    }
    Ok(keys)
}

/// Which of a user's files.
#[derive(Args)]
struct Config {
    /// The file, from the user's home folder. `%u` is the user's name, and `%h` that folder.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

/// What a key takes to be in the file, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    Exists,
    Add,
    Update,
}

impl Edit {
    fn word(self) -> &'static str {
        match self {
            Self::Exists => "exists",
            Self::Add => "add",
            Self::Update => "update",
        }
    }
}

/// A user's file. A user who does not exist yet has an empty one.
struct Authorized {
    place: Option<Place>,
    file: Lines,
    changed: bool,
    /// All that the call asks for. One key may be among them twice, with other options.
    wanted: Vec<Key>,
}

impl Authorized {
    fn read(user: &str, config: &Config) -> Result<Self> {
        let place = Place::of(user, &config.config)?;
        let file = place
            .as_ref()
            .map(|place| Lines::read(&place.path))
            .transpose()?;
        Ok(Self {
            place,
            file: file.unwrap_or_default(),
            changed: false,
            wanted: Vec::new(),
        })
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        self.file.lines.iter().filter_map(|line| Key::parse(line))
    }

    /// Fails if a line that `matters` cannot be read, since a key on it would stay.
    fn check_lines(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        let is_unread =
            |line: &String| is_entry(line) && matters(line) && Key::parse(line).is_none();
        match (&self.place, self.file.lines.iter().position(is_unread)) {
            (Some(place), Some(index)) => bail!(
                "Cannot read line {} of {}: it is not a public key. Mend or remove it.",
                index + 1,
                place.path
            ),
            _ => Ok(()),
        }
    }

    /// Sets each of `keys`, and says what that took.
    fn set_all(&mut self, keys: &[Key]) -> Result<Vec<Edit>> {
        self.wanted = keys.to_vec();
        keys.iter().map(|key| self.set(key)).collect()
    }

    fn set(&mut self, key: &Key) -> Result<Edit> {
        if !key.is_valid() {
            bail!("{INVALID}");
        }
        let mut values = split_unquoted(&key.options, &[',']).filter_map(|it| it.split_once('='));
        if let Some((name, value)) = values.find(|(_, value)| !value.starts_with('"')) {
            bail!("sshd refuses a key whose option has no quotes. Write {name}=\"{value}\"");
        }
        let is_own = |found: &Key| found == key || !self.wanted.contains(found);
        let own = |line: &str| holding(line, &key.key).filter(is_own);
        let found = Vec::from_iter(self.file.lines.iter().filter_map(|line| own(line)));
        let edit = match found.iter().all(|found| found == key) {
            _ if found.is_empty() => Edit::Add,
            true => return Ok(Edit::Exists),
            false => Edit::Update,
        };
        self.file
            .replace(|line| own(line).is_some(), Some(key.line()));
        self.changed = true;
        Ok(edit)
    }

    /// Says whether the key was there.
    fn remove(&mut self, key: &str) -> Result<bool> {
        self.check_lines(|line| line.contains(key))?;
        let count = self.file.lines.len();
        self.file.lines.retain(|line| holding(line, key).is_none());
        let removed = self.file.lines.len() < count;
        self.changed |= removed;
        Ok(removed)
    }

    /// Whether there is a user, with any home folder that the file needs.
    fn can_be_saved(&self) -> Result<bool> {
        self.place
            .as_ref()
            .map_or(Ok(false), |place| Ok(!place.lacks_home()?))
    }

    /// Writes it, if it was edited.
    fn save(&self) -> Result<()> {
        match &self.place {
            _ if !self.changed => Ok(()),
            Some(place) if self.can_be_saved()? => place.write(&self.file),
            _ => bail!(
                "Failed to add the ssh key. Is the home directory available, and/or does the key file exist?"
            ),
        }
    }
}

/// A line's entry, if it is for `key`.
fn holding(line: &str, key: &str) -> Option<Key> {
    line.contains(key)
        .then(|| Key::parse(line))?
        .filter(|found| found.key == key)
}
