//! The keys that sign apt's repositories. Each goes into a keyring file, without apt-key or gpg.

use saltern_sdk::file::{self, Attributes, WriteOptions};
use saltern_sdk::{
    Args, Content, Map, Needs, Result, ResultExt, Value, bail, function, json, needs, path,
    serde_json, sources,
};

use super::files_in;
use super::line::Source;
use super::openpgp::{self, Key};

/// The keys that every source trusts, unless it names its own.
const TRUSTED: &str = "/etc/apt/trusted.gpg.d";
/// Where apt-key kept them.
const LEGACY: &str = "/etc/apt/trusted.gpg";
/// The keys that sources name.
const NAMED: &str = "/etc/apt/keyrings";

pub const KEYRINGS: Needs = needs![
    write(
        "/etc/apt/keyrings/**",
        "/etc/apt/trusted.gpg",
        "/etc/apt/trusted.gpg.d/**",
        "/usr/share/keyrings/**"
    ),
    parents(
        "/etc/apt/keyrings/**",
        "/etc/apt/trusted.gpg.d/**",
        "/usr/share/keyrings/**"
    ),
];

/// A template cannot make a key server's URL out of its name, so a key ID takes any address.
pub const FETCH: Needs = needs![source("http://**", "https://**", when = "keyid"),];

/// Where a repository's key comes from.
#[derive(Args)]
pub struct KeyArgs {
    /// The source of its key, armoured or not.
    key_url: Option<String>,
    /// Its key, armoured.
    key_text: Option<String>,
    /// The IDs or fingerprints of its keys, to be fetched from `keyserver`.
    keyid: Vec<String>,
    /// The key server.
    keyserver: Option<String>,
    /// Whether a source without `signed-by` may have its key trusted for every source.
    #[arg(default = true)]
    pub aptkey: bool,
    /// Whether `key_url` may be plain HTTP.
    #[arg(default = true)]
    allow_insecure_key: bool,
}

impl KeyArgs {
    /// The names of the ways to a key that were given.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        let ways = [
            ("key_url", self.key_url.is_some()),
            ("key_text", self.key_text.is_some()),
            ("keyid", !self.keyid.is_empty()),
        ];
        ways.into_iter()
            .filter_map(|(name, given)| given.then_some(name))
    }

    pub fn check(&self) -> Result<()> {
        if let [one, other, ..] = self.given().collect::<Vec<_>>()[..] {
            bail!("You may not use both \"{one}\" and \"{other}\" argument.");
        }
        if !self.allow_insecure_key
            && self
                .key_url
                .as_ref()
                .is_some_and(|url| url.trim().starts_with("http:"))
        {
            bail!("Cannot have 'key_url' using http with 'allow_insecure_key' set to False");
        }
        Ok(())
    }

    /// The keyring that a source names, if this call would supply it and it is not there.
    pub fn missing_keyring(&self, signed_by: Option<&Value>) -> Result<Option<String>> {
        match signed_by
            .and_then(Value::as_str)
            .filter(|path| path.starts_with('/') && self.given().next().is_some())
        {
            Some(path) if !file::exists(path)? => Ok(Some(path.to_owned())),
            _ => Ok(None),
        }
    }

    /// Puts the key, if one is given, where `source` looks for it. `list` is the source's file.
    pub fn install(&self, source: &Source, list: Option<&str>, ppa: Option<&str>) -> Result<()> {
        let bytes = match (self.fetch()?, ppa) {
            (Some(bytes), _) => bytes,
            (None, Some(ppa)) => from_launchpad(ppa)?,
            (None, None) => return Ok(()),
        };
        match source
            .option("signed-by")
            .filter(|path| path.starts_with('/'))
        {
            Some(path) => save(path, &bytes),
            None => trust(
                &bytes,
                list.map(|list| path::basename(list).split('.').next().unwrap_or_default()),
            ),
        }
    }

    fn fetch(&self) -> Result<Option<Vec<u8>>> {
        Ok(match (&self.key_url, &self.key_text, &self.keyserver) {
            (Some(url), ..) => Some(download(url)?),
            (_, Some(text), _) => Some(text.clone().into()),
            _ if self.keyid.is_empty() => None,
            (.., Some(server)) => Some(
                self.keyid
                    .iter()
                    .map(|id| from_server(server, id))
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
            ),
            (.., None) => bail!("both keyserver and keyid options required."),
        })
    }
}

fn download(url: &str) -> Result<Vec<u8>> {
    sources::fetch(url, None)?.content.to_bytes()
}

fn parse(bytes: &[u8]) -> Result<Vec<Key>> {
    Ok(openpgp::keys(bytes).ok_or("the key is not an OpenPGP public key")?)
}

/// Fetches a key by HKP. Of what the server sends, only the key that was asked for is kept.
fn from_server(server: &str, id: &str) -> Result<Vec<u8>> {
    let digits = id.trim_start_matches("0x").replace(' ', "");
    if digits.len() < 8 || !digits.chars().all(|digit| digit.is_ascii_hexdigit()) {
        bail!("{id:?} is not a key's ID or fingerprint");
    }
    let base = match server
        .trim_end_matches('/')
        .split_once("://")
        .unwrap_or(("hkp", server))
    {
        ("hkp", host) if !host.contains(':') => format!("http://{host}:11371"),
        ("hkp" | "http", host) => format!("http://{host}"),
        (_, host) => format!("https://{host}"),
    };
    let answer = download(&format!(
        "{base}/pks/lookup?op=get&options=mr&search=0x{digits}"
    ))
    .context("key retrieval failed")?;
    match <[_; 1]>::try_from(
        parse(&answer)?
            .into_iter()
            .filter(|key| key.is(id))
            .collect::<Vec<_>>(),
    ) {
        Ok([key]) => Ok(key.bytes),
        Err(keys) => bail!(
            "{server} sent {} keys with the ID {id}, where one was expected",
            keys.len()
        ),
    }
}

fn from_launchpad(ppa: &str) -> Result<Vec<u8>> {
    let about = download(&format!(
        "https://api.launchpad.net/1.0/~{}",
        ppa.replacen('/', "/+archive/", 1)
    ));
    let about: Value = serde_json::from_slice(
        &about.context(format_args!("Launchpad does not know about {ppa}"))?,
    )?;
    from_server(
        "hkps://keyserver.ubuntu.com",
        about["signing_key_fingerprint"]
            .as_str()
            .ok_or("Launchpad has no key for it: set keyid")?,
    )
}

/// Writes keys in the form that apt expects of the file's name. apt reads keyrings as a user without rights.
fn save(path: &str, bytes: &[u8]) -> Result<()> {
    let binary: Vec<u8> = parse(bytes)?
        .into_iter()
        .flat_map(|key| key.bytes)
        .collect();
    let bytes = match (path.ends_with(".asc"), openpgp::is_armoured(bytes)) {
        (true, true) => bytes.to_vec(),
        (true, false) => openpgp::armour(&binary).into(),
        (false, _) => binary,
    };
    if file::read(path)?.as_ref() == Some(&bytes) {
        return Ok(());
    }
    let with_mode = |mode| Attributes {
        mode: Some(mode),
        ..Attributes::UNCHANGED
    };
    file::make_parents(path, &with_mode(0o755))?;
    file::write(
        path,
        &Content::from_bytes(&bytes)?,
        &WriteOptions {
            attributes: with_mode(0o644),
            ..WriteOptions::default()
        },
    )
    .map(drop)
}

/// Trusts keys for every source. The file is named after the key too, so that it replaces no other key.
fn trust(bytes: &[u8], name: Option<&str>) -> Result<()> {
    let fingerprint = &parse(bytes)?[0].fingerprint;
    save(
        &format!(
            "{TRUSTED}/{}-{}.gpg",
            name.unwrap_or("key"),
            &fingerprint[24..]
        ),
        bytes,
    )
}

/// Each keyring that holds keys, with them.
fn keyrings() -> Result<Vec<(String, Vec<Key>)>> {
    let mut found = Vec::new();
    for path in [
        vec![LEGACY.to_owned()],
        files_in(TRUSTED, &[".gpg", ".asc"])?,
        files_in(NAMED, &[""])?,
    ]
    .concat()
    {
        found.extend(
            file::read(&path)?
                .and_then(|bytes| openpgp::keys(&bytes))
                .map(|keys| (path, keys)),
        );
    }
    Ok(found)
}

/// Takes a key out of each keyring, and removes a keyring that is left empty.
pub fn remove(id: &str) -> Result<()> {
    for (path, keys) in keyrings()?
        .into_iter()
        .filter(|(_, keys)| keys.iter().any(|key| key.is(id)))
    {
        let rest: Vec<u8> = keys
            .into_iter()
            .filter(|key| !key.is(id))
            .flat_map(|key| key.bytes)
            .collect();
        if rest.is_empty() {
            file::remove(&path)
        } else {
            save(&path, &rest)
        }?;
    }
    Ok(())
}

/// The keys in apt's keyrings, by their long IDs.
#[function(needs(read(
    "/etc/apt/keyrings/**",
    "/etc/apt/trusted.gpg",
    "/etc/apt/trusted.gpg.d/**"
)))]
fn get_repo_keys() -> Result<Map> {
    let describe = |key: Key| {
        let id = &key.fingerprint[24..];
        let about = json!({ "keyid": id, "fingerprint": key.fingerprint, "algorithm": key.algorithm, "date_creation": key.created, "uid": key.user });
        (id.to_owned(), about)
    };
    Ok(keyrings()?
        .into_iter()
        .flat_map(|(_, keys)| keys)
        .map(describe)
        .collect())
}

/// Adds a key. It is trusted for every source, unless `keyfile` is given or `aptkey` is false.
#[function(needs(
    KEYRINGS,
    FETCH,
    source("{path}"),
    write("{keydir}/*"),
    parents("{keydir}/*")
))]
fn add_repo_key(
    /// The key's source.
    #[arg(name = "path")]
    url: Option<String>,
    /// The key, armoured.
    text: Option<String>,
    /// The key server to fetch `keyid` from.
    keyserver: Option<String>,
    /// The key's ID or fingerprint.
    keyid: Vec<String>,
    /// Whether to trust it for every source.
    #[arg(default = true)]
    aptkey: bool,
    /// The folder of its keyring.
    #[arg(default = "/etc/apt/keyrings")]
    keydir: String,
    /// The name of its keyring. The default is that of its source.
    keyfile: Option<String>,
) -> Result<bool> {
    let key = KeyArgs {
        key_url: url,
        key_text: text,
        keyid,
        keyserver,
        aptkey,
        allow_insecure_key: true,
    };
    let bytes = key
        .fetch()?
        .ok_or("Give the key as path, text, or keyserver and keyid")?;
    match keyfile.as_deref().or(key
        .key_url
        .as_deref()
        .filter(|_| !aptkey)
        .map(path::basename))
    {
        Some(name) => save(&path::join(&keydir, name), &bytes)?,
        None if aptkey => trust(&bytes, None)?,
        None => {
            bail!("You must define the name of the key file to save the key. See keyfile argument")
        }
    }
    Ok(true)
}

/// Removes a key from apt's keyrings, and returns its ID.
#[function(needs(KEYRINGS))]
fn del_repo_key(
    /// The key's ID or fingerprint.
    keyid: String,
) -> Result<String> {
    remove(&keyid).map(|()| keyid)
}
