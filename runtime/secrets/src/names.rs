//! What a key's name says about its value.

use crate::shapes::is_address;

/// The kinds of name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    /// One credential: `db_password`, `apiKey`.
    Credential,
    /// Several: `passwords`, `api_keys`.
    Credentials,
    /// Likely one, and whose it is: `password_replica`, `token_github`.
    Qualified,
    /// Perhaps one: `project_key`, `auth`.
    Doubtful,
    /// Likely something about one: `key_exchange`, `auth_servers`.
    Unlikely,
    /// Something that is no credential: `user`, `token_ttl`, `public_key`.
    Plain,
    /// The name says nothing.
    Other,
}

/// Words that name a credential, alone or at the end of a longer word such as `bindpw`.
const CREDENTIALS: &str =
    "credential masterauth pass passcode passphrase passwd password psk pw pwd secret token";

/// Words that name one only when they stand alone.
const ABBREVIATIONS: &str = "cred pin";

/// Words that end as a credential's name does, and are not one.
const LOOK_ALIKES: &str = "askpass bypass compass nopass nopasswd nopassword oldpwd proxypass";

/// Words that often name a credential, and often a setting.
const DOUBTFUL: &str = "auth authorization bearer community cookie dsn key seed";

/// The kinds of key that are secret.
const SECRET_KEYS: &str = "access account admin api app application auth aws client crypt decryption \
    encrypt encryption fernet hmac jwt licence license master preshared priv private secret session \
    shared ssl tls";

/// The kinds of key that are not.
const OPEN_KEYS: &str = "apt authorized cache foreign gpg host partition pgp pillar primary pub public \
    publishable repo routing rpm site sort";

/// What may follow a credential's name and leave it one, as in `password_hash`.
const ENCODINGS: &str = "b base clear content contents crypt current data enc encrypted hash hashed hex \
    md new old pem plain plaintext previous sha str string text value";

/// The last words of names whose values are settings.
const SETTINGS: &str = "addr address algo algorithm authentication backend charset cipher cmd command \
    database db dbname description dir directory domain driver email enabled encoding encryption endpoint \
    engine env expiration expiry field file filename fingerprint format group header home host hostname id \
    length lifetime locale login map method mode module mount name output owner package path pattern pillar policy \
    port prefix profile prompt protocol provider realm regex region role rounds schema scheme server service shell \
    size source timeout timezone ttl type uri url user username version";

/// Judges a name such as `db_password`, `db-password` or `dbPassword`.
pub(crate) fn judge(name: &str) -> Name {
    let words = words(name);
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    while words.len() > 1 && words.last().is_some_and(|word| listed(ENCODINGS, word)) {
        words.pop();
    }
    let word_at = |at: usize| judge_word(words[..at].last().unwrap_or(&""), words[at]);
    let found = (0..words.len())
        .rev()
        .find_map(|at| Some((at, word_at(at)?)));
    let is_setting = words.last().is_some_and(|word| names_setting(word));
    match found.map(|(at, name)| (name, &words[at..])) {
        Some((name, [_])) => name,
        // Vault's word for the password of a role.
        Some((_, ["secret", "id"])) => Name::Credential,
        // It may say whose password this is.
        Some((Name::Credential, [_, "user" | "db" | "database" | "login"])) => Name::Qualified,
        _ if is_setting => Name::Plain,
        Some((Name::Plain, _)) | None => Name::Other,
        Some((Name::Doubtful, _)) => Name::Unlikely,
        Some(_) => Name::Qualified,
    }
}

/// Such as `type`, `types` and `dbuser`.
fn names_setting(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    listed(SETTINGS, word)
        || listed(SETTINGS, singular)
        || word.ends_with("user")
        || word.ends_with("name")
}

/// Whether, in a map of credentials, it may say what one is for.
pub(crate) fn is_purpose(name: &str) -> bool {
    listed("database db server service", name)
}

/// Whether `value` is what this name means where it means no credential, as the version under `pin` is.
pub(crate) fn is_usual_setting(name: &str, value: &str) -> bool {
    let words = words(name);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        [.., "pin" | "pins"] => !value.chars().all(|c| c.is_ascii_alphanumeric()),
        [.., "pass"] => value.contains(':') && is_address(value),
        [.., "ssl" | "tls", "key"] => is_address(value),
        // Where an LDAP search starts. Rails' `secret_key_base` is a credential.
        [.., "base"] => {
            let parts = value.split(',').map(|part| part.split_once('='));
            parts
                .flatten()
                .any(|(kind, _)| listed("dc o ou", &kind.trim().to_lowercase()))
        }
        // In nsswitch.conf.
        ["passwd"] => value
            .split_whitespace()
            .any(|word| listed("compat files", word)),
        _ => false,
    }
}

/// Whether a credential of this name is one that people choose, and so may be a short number.
pub(crate) fn is_password(name: &str) -> bool {
    let name = name.to_lowercase();
    ["pass", "pw", "pin"].iter().any(|it| name.contains(it))
}

/// Whether it says only how a value is given, as `hash` does.
pub(crate) fn is_encoding(name: &str) -> bool {
    listed(ENCODINGS, name)
}

fn judge_word(before: &str, word: &str) -> Option<Name> {
    let directives = "fastcgi grpc memcached proxy scgi uwsgi";
    if listed(LOOK_ALIKES, word)
        || (word == "pass" && listed(directives, before))
        || (before, word) == ("server", "tokens")
        // Kubernetes' words for the name of one.
        || (word.starts_with("secret") && listed("existing pull", before))
    {
        return Some(Name::Plain);
    }
    judge_singular(before, word).or_else(|| {
        match judge_singular(before, word.strip_suffix('s')?)? {
            Name::Credential => Some(Name::Credentials),
            other => Some(other),
        }
    })
}

fn judge_singular(before: &str, word: &str) -> Option<Name> {
    if listed(ABBREVIATIONS, word) || CREDENTIALS.split(' ').any(|it| word.ends_with(it)) {
        return Some(Name::Credential);
    }
    let Some(glued) = word.strip_suffix("key") else {
        return listed(DOUBTFUL, word).then_some(Name::Doubtful);
    };
    Some(match if glued.is_empty() { before } else { glued } {
        kind if listed(SECRET_KEYS, kind) => Name::Credential,
        kind if listed(OPEN_KEYS, kind) => Name::Plain,
        _ => Name::Doubtful,
    })
}

/// The runs of letters in lower case, split where a capital starts a word: `SSLKey2` is `ssl`, `key`.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_ascii_alphabetic()) {
        let is_small = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let starts_word = |&at: &usize| !is_small(at) && (is_small(at - 1) || is_small(at + 1));
        let mut start = 0;
        for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether `word` is one of the words of `list`.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
    !word.is_empty()
        && list.match_indices(word).any(|(at, _)| {
            let bytes = list.as_bytes();
            is_edge(bytes[..at].last()) && is_edge(bytes.get(at + word.len()))
        })
}
