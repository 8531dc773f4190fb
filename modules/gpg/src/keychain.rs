//! Whose keys are meant, and how `gpg` is run on them.

use saltern_sdk::content::Builder;
use saltern_sdk::file::{self, Attributes};
use saltern_sdk::process::{self, Command, Output};
use saltern_sdk::{
    Args, Bytes, Content, Needs, Result, Value, ValueExt, bail, context, json, needs, path,
};

use crate::listing::{self, Key};

#[rustfmt::skip]
pub const READ: Needs = needs![
    option("conf_file"),
    environment("GNUPGHOME"),
    run_as("{user}"),
    stat("{gnupghome}", "{user|home}/.gnupg", "{$conf_file|dirname}/gpgkeys", "{keyring}"),
    probe(
        "gpg", "--batch", "--status-fd=2", "--homedir=*", "[--no-default-keyring]",
        "[--keyring=*|--no-keyring]", "[--lock-never]", "[--trust-model=*]", "[--no-batch]", "[--no-tty]", "[--with-colons]",
        "[--armor]", "[--list-keys|--list-secret-keys|--show-keys|--dearmor|--export|--verify]",
        "--", "**"
    ),
];

#[rustfmt::skip]
pub const CHANGE: Needs = needs![
    READ,
    write("{gnupghome}", "{user|home}/.gnupg", "{$conf_file|dirname}/gpgkeys"),
    chown("{gnupghome}", "{user|home}/.gnupg", when = "user"),
    parents("{gnupghome}"),
    change("gpg", "--batch", "--status-fd=2", "--homedir=*", "**"),
];

pub const PASSPHRASE: Needs = needs![pillar("gpg_passphrase", when = "use_passphrase")];

const NO_PASSPHRASE: &str = "gpg_passphrase not available in pillar.";

/// As a `user`, this means the minion's own keys.
const MINION: &str = "salt";

#[derive(Args, Clone)]
pub struct Keychain {
    /// Whose keys. `gpg` runs as that user, but `salt` means the folder `gpgkeys` beside the minion's options.
    pub user: Option<String>,
    /// GnuPG's folder, if not the user's own.
    pub gnupghome: Option<String>,
    /// The only keyring to use.
    pub keyring: Option<String>,
}

/// GnuPG's folder.
enum Home {
    Present(String),
    Missing(String),
}

impl Keychain {
    pub fn new(user: Option<String>, gnupghome: Option<String>, keyring: Option<String>) -> Self {
        Self {
            user,
            gnupghome,
            keyring,
        }
    }

    fn owner(&self) -> Option<&str> {
        self.user
            .as_deref()
            .filter(|user| !["", MINION].contains(user))
    }

    fn home(&self) -> Result<Home> {
        let own = context::current().uid.to_string();
        let name = self.owner().unwrap_or(&own);
        let Some(user) = file::find_user(name) else {
            bail!("User {name} does not exist");
        };
        let inherited = process::variables()
            .into_iter()
            .find(|it| it.0 == "GNUPGHOME");
        let folder = match (self.gnupghome.as_deref(), self.user.as_deref(), inherited) {
            (Some(folder), ..) if !folder.is_empty() => folder.to_owned(),
            (_, Some(MINION), _) => {
                let options = context::option("conf_file")?.unwrap_or_default().to_text();
                path::join(path::dirname(&options), "gpgkeys")
            }
            // No manifest can name this folder, so it is left to gpg.
            (_, None, Some((_, folder))) if !folder.is_empty() => return Ok(Home::Present(folder)),
            _ => path::join(&user.home, ".gnupg"),
        };
        Ok(match file::exists(&folder)? {
            true => Home::Present(folder),
            false => Home::Missing(folder),
        })
    }

    fn command<'a>(&self, home: &str) -> Command<'a> {
        let only = |keyring| {
            [
                "--no-default-keyring".into(),
                format!("--keyring={keyring}"),
            ]
        };
        Command::new("gpg")
            .args(["--batch", "--status-fd=2", &format!("--homedir={home}")])
            .args(self.keyring.iter().flat_map(only))
            .user(self.owner())
            .env("LC_ALL", "C")
    }

    /// `gpg`, for a question. It makes no folder.
    pub fn ask<'a>(&self) -> Result<Command<'a>> {
        Ok(match self.home()? {
            Home::Present(home) => self.command(&home),
            Home::Missing(_) => self.homeless(),
        })
    }

    /// `gpg` with no folder, and so with no opinion on whom to trust.
    fn homeless<'a>(&self) -> Command<'a> {
        let no_keys = self.keyring.is_none().then_some("--no-keyring");
        let command = self.command("/nonexistent").args(no_keys);
        command.args(["--lock-never", "--trust-model=always"])
    }

    /// `gpg`, for anything else. It makes the folder if need be.
    pub fn change<'a>(&self) -> Result<Command<'a>> {
        let home = match self.home()? {
            Home::Present(home) => home,
            Home::Missing(home) => {
                let owner = self.owner().and_then(file::find_user);
                let attributes = Attributes {
                    mode: Some(0o700),
                    user: owner.as_ref().map(|it| it.uid.to_string()),
                    group: owner.as_ref().map(|it| it.gid.to_string()),
                };
                if self.gnupghome.is_some() {
                    file::make_parents(&home, &Attributes::UNCHANGED)?;
                }
                file::make_directory(&home, &attributes)?;
                home
            }
        };
        Ok(self.command(&home))
    }

    /// The public keys, or the secret ones.
    pub fn list(&self, secret: bool) -> Result<Vec<Key>> {
        // gpg would make a keyring that it is asked to list.
        let is_empty = match (&self.keyring, self.home()?) {
            (Some(keyring), _) if keyring.starts_with('/') => !file::exists(keyring)?,
            (_, home) => matches!(home, Home::Missing(_)),
        };
        if is_empty {
            return Ok(Vec::new());
        }
        let what = if secret {
            "--list-secret-keys"
        } else {
            "--list-keys"
        };
        let output = self.ask()?.args(["--with-colons", what, "--"]).output()?;
        if !output.success() && output.stdout.is_empty() {
            bail!("Cannot list the keys: {}", complaint(&output));
        }
        Ok(listing::parse(&output.stdout_text()))
    }

    /// The key with this ID or fingerprint.
    pub fn find(&self, secret: bool, name: &str) -> Result<Option<Key>> {
        Ok(self
            .list(secret)?
            .into_iter()
            .find(|key| key.is_called(name)))
    }

    /// The keys in some bytes, without importing them.
    pub fn show(&self, keys: &Content) -> Result<Vec<Key>> {
        let show = self.ask()?.args(["--with-colons", "--show-keys", "--"]);
        Ok(listing::parse(
            &show.stdin_content(keys).output()?.stdout_text(),
        ))
    }
}

/// The words of each of gpg's status lines.
pub fn statuses(output: &Output) -> Vec<Vec<String>> {
    let text = output.stderr_text();
    let lines = text
        .lines()
        .filter_map(|line| line.strip_prefix("[GNUPG:] "));
    lines
        .map(|line| line.split(' ').map(str::to_owned).collect())
        .collect()
}

/// What gpg said for people.
pub fn complaint(output: &Output) -> String {
    let text = output.stderr_text();
    Vec::from_iter(text.lines().filter(|line| !line.starts_with("[GNUPG:] "))).join("\n")
}

/// What most functions give.
pub fn report(res: bool, message: impl Into<Value>) -> Value {
    json!({"res": res, "message": message.into()})
}

/// The pillar's passphrase, if one is wanted.
pub fn passphrase(is_wanted: bool) -> Result<Option<String>> {
    if !is_wanted {
        return Ok(None);
    }
    let found = context::pillar("gpg_passphrase")?.filter(Value::is_true);
    let text = found.ok_or(NO_PASSPHRASE)?.to_text();
    match Vec::from_iter(text.lines())[..] {
        [line] => Ok(Some(line.to_owned())),
        _ => bail!("gpg_passphrase must be one line"),
    }
}

/// The options that have gpg take a passphrase from the first line of [`unlocked`].
pub const UNLOCK: [&str; 2] = ["--pinentry-mode=loopback", "--passphrase-fd=0"];

/// A standard input that begins with a passphrase, which so stays off the command line.
pub fn unlocked(passphrase: Option<String>, input: Option<&Content>) -> Result<Content> {
    let builder = Builder::new();
    builder.write((passphrase.unwrap_or_default() + "\n").as_bytes())?;
    if let Some(input) = input {
        builder.append(input)?;
    }
    Builder::finish(builder)
}

/// The text or the file that a function was given.
pub fn input(text: Option<Bytes>, filename: Option<&str>) -> Result<Content> {
    match (text.filter(|text| !text.0.is_empty()), filename) {
        (Some(_), Some(_)) => bail!("filename and text are mutually exclusive."),
        (Some(text), None) => Content::from_bytes(&text.0),
        (None, Some(filename)) => file::open(filename),
        (None, None) => bail!("filename or text must be passed."),
    }
}

/// Writes what gpg gave. What is `secret`, only the owner may read, unless the file is there already.
pub fn save(path: &str, content: &Content, secret: bool) -> Result<()> {
    let mut options = file::WriteOptions::default();
    options.attributes.mode = (secret && !file::exists(path)?).then_some(0o600);
    file::write(path, content, &options).map(drop)
}
