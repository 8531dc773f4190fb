//! A file of keys: where it is, and whose it is.

use saltern_lines::Lines;
use saltern_sdk::file::{self, Attributes, User, WriteOptions};
use saltern_sdk::{Content, Needs, Result, bail, context, needs, path};

pub const READ: Needs = needs![read("{config|of:user}")];
pub const WRITE: Needs = needs![
    write("{config|of:user}"),
    parents("{config|of:user}", "{config|of:user|dirname}"),
    chown("{config|of:user}", when = "user"),
];

pub struct Place {
    pub path: String,
    owner: Option<User>,
}

impl Place {
    /// A file that belongs to no user.
    pub fn shared(path: &str) -> Result<Self> {
        if !path.starts_with('/') {
            bail!("If not specifying a \"user\", specify an absolute \"config\".");
        }
        Ok(Self {
            path: path.into(),
            owner: None,
        })
    }

    /// A user's file, named as in sshd's `AuthorizedKeysFile`, if there is such a user.
    pub fn of(user: &str, config: &str) -> Result<Option<Self>> {
        let Some(owner) = file::find_user(user) else {
            return Ok(None);
        };
        let mut expanded = Vec::new();
        for part in config.split("%%") {
            let mut pieces = part.split('%');
            let mut text = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                match piece.split_at_checked(1) {
                    Some(("u", rest)) => text.extend([user, rest]),
                    Some(("h", rest)) => text.extend([owner.home.as_str(), rest]),
                    _ => bail!("Argument 'config': only %u, %h and %% may stand in {config}"),
                }
            }
            expanded.push(text);
        }
        Ok(Some(Self {
            path: path::join(&owner.home, &expanded.join("%")),
            owner: Some(owner),
        }))
    }

    /// Whether the file would lie in a home folder that does not exist.
    pub fn lacks_home(&self) -> Result<bool> {
        match self
            .owner
            .as_ref()
            .filter(|owner| path::below(&self.path, &owner.home).is_some())
        {
            Some(owner) => Ok(!file::is_directory(&owner.home)?),
            None => Ok(false),
        }
    }

    /// Writes the file. One that exists keeps its mode and owner.
    pub fn write(&self, lines: &Lines) -> Result<()> {
        let mut options = WriteOptions::default();
        if !file::exists(&self.path)? {
            let owner = self.owner.as_ref().filter(|_| context::current().uid == 0);
            options.attributes = Attributes {
                mode: Some(0o600),
                user: owner.map(|owner| owner.uid.to_string()),
                group: owner.map(|owner| owner.gid.to_string()),
            };
            // Whoever owns a folder can replace the files in it, so a shared one is not given away.
            let folder = path::dirname(&self.path);
            let is_own = |owner: &User| {
                path::below(folder, &owner.home).is_some()
                    || folder.split('/').any(|part| part == owner.name)
            };
            let attributes = match self.owner.as_ref().is_some_and(is_own) {
                true => options.attributes.with_mode(Some(0o700)),
                false => Attributes::UNCHANGED,
            };
            file::make_parents(folder, &Attributes::UNCHANGED)?;
            file::make_parents(&self.path, &attributes)?;
        }
        file::write(
            &self.path,
            &Content::from_bytes(&lines.encode()?)?,
            &options,
        )
        .map(drop)
    }
}
