//! Arguments that many of the functions share.

use saltern_sdk::file::{self, Attributes};
use saltern_sdk::{Arg, Args, Mode, Result, Value, ValueExt, bail, path};

/// Reads a path argument, which must be absolute once `~` is expanded.
pub fn absolute(name: &str) -> Result<String> {
    let path = path::expand_user(name);
    if !path.starts_with('/') {
        bail!("Specified file {path} is not an absolute path");
    }
    Ok(path)
}

/// The same, without `.`, `..` or a final slash.
pub fn normalized(name: &str) -> Result<String> {
    absolute(name).map(|path| path::normalize(&path))
}

/// Who owns something.
#[derive(Args)]
pub struct Owner {
    #[arg(flatten)]
    given: file::Owner,
    /// An old spelling of `user`.
    owner: Option<String>,
}

impl Owner {
    /// This owner with a mode.
    pub fn with_mode(&self, mode: Option<Mode>) -> Attributes {
        let attributes = self.given.with_mode(mode);
        Attributes {
            user: attributes.user.or_else(|| self.owner.clone()),
            ..attributes
        }
    }
}

/// A mode, or `keep` for that of the source.
#[derive(Clone, Copy, PartialEq)]
pub enum FileMode {
    /// This one.
    Is(Mode),
    /// The source's.
    Keep,
}

impl FileMode {
    /// The mode for a file whose source has the mode `kept`.
    pub fn or_kept(mode: Option<Self>, kept: Option<u32>) -> Option<Mode> {
        match mode? {
            Self::Is(mode) => Some(mode),
            Self::Keep => kept.map(Mode),
        }
    }
}

impl Arg for FileMode {
    const TYPE: &'static str = "mode or keep";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(word) if word.eq_ignore_ascii_case("keep") => Ok(Self::Keep),
            _ => Mode::from_value(value).map(Self::Is),
        }
    }
}

/// Text, where anything false means none.
#[derive(Clone, Default)]
pub struct Word(pub Option<String>);

impl Word {
    /// The text, if any.
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl Arg for Word {
    const TYPE: &'static str = "string";
    const REQUIRED: bool = false;

    fn from_value(value: Value) -> Result<Self> {
        value
            .is_true()
            .then(|| String::from_value(value))
            .transpose()
            .map(Self)
    }
}

/// A command that judges new contents. The host runs it.
#[derive(Args)]
pub struct Check {
    /// A command that gets the path of a copy of the new contents. If it fails, the old file stays.
    check_cmd: Value,
    /// The folder for that copy.
    #[arg(name = "tmp_dir")]
    _tmp_dir: Option<String>,
    /// The end of that copy's name.
    #[arg(name = "tmp_ext")]
    _tmp_ext: Option<String>,
}

impl Check {
    /// Whether there is a command.
    pub fn is_given(&self) -> bool {
        self.check_cmd.is_true()
    }
}
