//! Keys, as `gpg --with-colons` lists them.

use saltern_sdk::{Value, clock, json};
use time::UtcDateTime;

/// A primary key, or one of its subkeys.
#[derive(Clone, Default)]
pub struct Key {
    pub id: String,
    pub fingerprint: String,
    /// The letter for how far its owner is trusted to vouch for other keys.
    pub owner_trust: String,
    pub expires: Option<f64>,
    pub subkeys: Vec<Key>,
    /// The letter for how sure it is that the key is its owner's.
    validity: String,
    length: String,
    created: Option<f64>,
    user_ids: Option<Vec<String>>,
}

pub fn parse(text: &str) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for line in text.lines() {
        let fields = Vec::from_iter(line.split(':'));
        let [
            kind,
            validity,
            length,
            _,
            id,
            created,
            expires,
            _,
            owner_trust,
            name,
            ..,
        ] = fields[..]
        else {
            continue;
        };
        let key = Key {
            id: id.into(),
            owner_trust: owner_trust.into(),
            expires: expires.parse().ok(),
            validity: validity.into(),
            length: length.into(),
            created: created.parse().ok(),
            ..Key::default()
        };
        match (kind, keys.last_mut()) {
            ("pub" | "sec", _) => keys.push(Key {
                user_ids: Some(Vec::new()),
                ..key
            }),
            ("sub" | "ssb", Some(primary)) => primary.subkeys.push(key),
            ("uid", Some(primary)) => primary
                .user_ids
                .get_or_insert_default()
                .push(unescape(name)),
            ("fpr", Some(primary)) => match primary.subkeys.last_mut() {
                Some(subkey) => subkey.fingerprint = name.into(),
                None => primary.fingerprint = name.into(),
            },
            _ => {}
        }
    }
    keys
}

/// A colon, a backslash or a control character is written as `\x3a`.
fn unescape(text: &str) -> String {
    let mut parts = text.split(r"\x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        match part
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => format!("{done}{}{}", char::from(byte), &part[2..]),
            None => format!(r"{done}\x{part}"),
        }
    })
}

/// The day of a Unix time, in the machine's zone.
pub fn date(time: f64) -> String {
    let local = time as i64 + i64::from(clock::utc_offset(time));
    let time = UtcDateTime::from_unix_timestamp(local).unwrap_or(UtcDateTime::UNIX_EPOCH);
    time.date().to_string()
}

fn trust_in_words(letter: &str) -> &'static str {
    match letter {
        "e" => "Expired",
        "n" => "Not Trusted",
        "m" => "Marginally Trusted",
        "f" => "Fully Trusted",
        "u" => "Ultimately Trusted",
        "r" => "Revoked",
        _ => "Unknown",
    }
}

impl Key {
    /// Whether this is its short ID, its long ID or its fingerprint.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name
            .trim_start_matches("0x")
            .replace(' ', "")
            .to_uppercase();
        name == self.fingerprint || name == self.id || self.id.get(8..) == Some(&name)
    }

    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|time| clock::now() >= time)
    }

    /// Salt's form of it.
    pub fn to_value(&self) -> Value {
        let mut key = json!({"keyid": self.id, "fingerprint": self.fingerprint});
        if let Some(user_ids) = &self.user_ids {
            key["uids"] = json!(user_ids);
        }
        if let Some(time) = self.expires {
            key["expires"] = date(time).into();
            key["expired"] = self.is_expired().into();
        }
        if let Some(time) = self.created {
            key["created"] = date(time).into();
        }
        key["keyLength"] = json!(self.length);
        for (name, letter) in [("ownerTrust", &self.owner_trust), ("trust", &self.validity)] {
            if !letter.is_empty() {
                key[name] = trust_in_words(letter).into();
            }
        }
        if !self.subkeys.is_empty() {
            key["subkeys"] = self.subkeys.iter().map(Self::to_value).collect();
        }
        key
    }
}
