//! Reading the keys of this host and of its users.

use saltern_sdk::{Map, Result, Value, ValueExt, bail, file, function, path};

/// This host's keys by type, such as `rsa` and `rsa.pub`.
#[function(needs(
    read("{keydir}", "{keydir}/ssh_host_*_key*.pub"),
    read_key("{keydir}/ssh_host_*_key", when = "private"),
))]
fn host_keys(
    /// The folder that has them.
    #[arg(default = "/etc/ssh")]
    keydir: String,
    /// Give the private keys too.
    #[arg(default = true)]
    private: bool,
    /// Give the certificates too.
    #[arg(default = true)]
    certs: bool,
) -> Result<Map> {
    let mut keys = Map::new();
    for entry in file::list(&keydir)? {
        let name = match entry
            .name
            .strip_prefix("ssh_host_")
            .and_then(|name| name.rsplit_once("_key"))
        {
            Some((kind, end @ ".pub")) => [kind, end],
            Some((kind, end @ "-cert.pub")) if certs => [kind, end],
            Some((kind, "")) if private => [kind, ""],
            _ => continue,
        };
        let text = file::read_text(&path::join(&keydir, &entry.name))?;
        keys.extend(text.map(|text| (name.concat(), text.trim().into())));
    }
    Ok(keys)
}

/// Users' key pairs, by user and by the file's name.
#[function(needs(
    read(
        "{user[]|home}/.ssh/id_*.pub",
        "{user[]|home}/.ssh/{pubfile}",
        "{pubfile}"
    ),
    read_key(
        "{user[]|home}/.ssh/id_*",
        "{user[]|home}/.ssh/{prvfile}",
        "{prvfile}",
        when = "prvfile"
    ),
))]
fn user_keys(
    /// A user, or a list of them.
    user: Vec<String>,
    /// The public key's file, from `.ssh`. `True` is each of the usual ones, and `False` none.
    #[arg(default = true)]
    pubfile: Value,
    /// The private key's file, likewise.
    #[arg(default = true)]
    prvfile: Value,
) -> Result<Map> {
    if user.is_empty() {
        bail!("Argument 'user' is required: give a name, or a list of names");
    }
    let files = |given: &Value, end: &str| match given {
        Value::Bool(true) | Value::Null => ["rsa", "dsa", "ecdsa", "ed25519"]
            .map(|kind| format!("id_{kind}{end}"))
            .into(),
        other => Vec::from_iter(other.is_true().then(|| other.to_text())),
    };
    let names = [files(&pubfile, ".pub"), files(&prvfile, "")].concat();
    let mut all = Map::new();
    for user in user.iter().filter_map(|name| file::find_user(name)) {
        let mut keys = Map::new();
        for name in &names {
            let text = file::read_text(&path::join(&path::join(&user.home, ".ssh"), name))?;
            keys.extend(text.map(|text| (path::basename(name).into(), text.trim().into())));
        }
        all.extend((!keys.is_empty()).then(|| (user.name, keys.into())));
    }
    Ok(all)
}
