//! What a master says of a file.

use std::fs::File;
use std::io::Seek;

use saltern_machine::{Algorithm, Content, Result};
use saltern_store::OwnFile;
use saltern_value::{Dict, Value, dict};

/// The mode of a file whose backend tells none.
pub(super) const USUAL_MODE: u32 = 0o644;

/// Which of a master's files is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileName {
    /// Its environment.
    pub saltenv: String,
    /// Its path there.
    pub path: String,
}

impl FileName {
    /// The file at `path` in `saltenv`.
    pub fn new(saltenv: impl Into<String>, path: impl Into<String>) -> Self {
        let (saltenv, path) = (saltenv.into(), path.into());
        Self { saltenv, path }
    }

    /// What `url` names, if it is a `salt://` URL. One that names no environment means `saltenv`.
    pub fn of_url(url: &str, saltenv: &str) -> Option<Self> {
        let (saltenv, path) = crate::split_url(url.strip_prefix("salt://")?, saltenv);
        Some(Self::new(saltenv, path))
    }

    /// How to ask for its description.
    pub(super) fn load(&self) -> Dict {
        dict! { "saltenv" => &self.saltenv, "path" => &self.path }
    }

    /// How to ask for its bytes from `offset` on. The master decides how many it sends.
    pub(super) fn part(&self, offset: usize) -> Dict {
        let load = self.load();
        load.insert("loc", offset);
        load
    }
}

#[derive(Clone)]
pub(super) struct Description {
    algorithm: Algorithm,
    digest: String,
    pub mode: u32,
    /// Not every backend tells it.
    pub size: Option<usize>,
    /// Nor this.
    pub inode: Option<u64>,
}

impl Description {
    /// `None` if the master has no such file.
    pub fn read(reply: &Value) -> Result<Option<Self>> {
        let field = |path| reply.traverse(path, ":");
        let number = |path| field(path).and_then(|it| it.as_int());
        let Some((digest, name)) = field("0:hsum").zip(field("0:hash_type")) else {
            return Ok(None);
        };
        Ok(Some(Self {
            algorithm: name.to_str().parse()?,
            digest: digest.to_string(),
            mode: number("1:0").map_or(USUAL_MODE, |mode| mode as u32 & 0o7777),
            size: number("1:6").and_then(|size| size.try_into().ok()),
            inode: number("1:1").and_then(|inode| inode.try_into().ok()),
        }))
    }

    /// Whether these are all of the file's bytes.
    pub fn fits(&self, content: &Content) -> bool {
        (content.hash_for_host(self.algorithm)).is_ok_and(|digest| digest == self.digest)
    }

    /// `file`, at its start, if it has the digest. Being open, it cannot be replaced by another job's download.
    pub fn admit(&self, mut file: File, place: &OwnFile) -> Option<File> {
        file.rewind().ok()?;
        let content = Content::host_open(file.try_clone().ok()?, &place.path()).ok()?;
        let fits = self.fits(&content);
        file.rewind().ok()?;
        fits.then_some(file)
    }
}
