//! What a value's own shape says: a setting, an everyday word, or something made to be hard to guess.

use std::net::IpAddr;

use saltern_pattern::parse_network;

use crate::names::listed;

/// What programs take as a choice where a credential could stand, as in `passwd: files ldap`.
const CHOICES: &str = "absent always any argon2 argon2i argon2id ask auto bcrypt compat crypt db default disable disabled enable \
    enabled false files ldap md5 never nil nis no none null off on optional pbkdf2 plain present \
    prohibit-password prompt random required requisite scram-sha-256 scrypt sha1 sha256 sha256_crypt sha512 sha512_crypt ssha sss sufficient \
    systemd true undefined unset winbind without-password yes yescrypt";

/// Words of eight letters or more that any system's files hold. Shorter words need no list.
const EVERYDAY: &str = "administrator anonymous application changeme database debian-sys-maint \
    development directory duration elasticsearch enabled example hostname installed internal keystone \
    kubernetes localdomain localhost memcached monitoring passphrase password postgres postgresql \
    production prometheus rabbitmq readonly replication security standard username warnings wordpress \
    www-data";

const TOP_FOLDERS: &str = "data etc home media mnt nix opt root run secrets snap srv tmp usr var";

const FILE_ENDINGS: &str =
    "asc cer conf crt der gpg jks json key keytab p12 pem pfx pub so txt yaml yml";

/// Whether it says where a credential is or how one is used, and is none itself.
pub(crate) fn is_setting(text: &str) -> bool {
    let is_choice = |word: &str| listed(CHOICES, &word.to_ascii_lowercase());
    let is_filter = text.starts_with('(') && text.ends_with(')') && text.contains('=');
    let is_apt_pin =
        (text.split(' ').next()).is_some_and(|first| listed("origin release version", first));
    text.split_whitespace().all(is_choice)
        || is_apt_pin
        || text.split_whitespace().any(|word| word.starts_with("pam_"))
        || text.starts_with("#!/")
        || text.parse::<IpAddr>().is_ok()
        || is_filter
        || is_path(text)
        || is_url(text)
        || is_reference(text)
        || is_public_key(text)
}

/// Whether it names a machine, a network, a mailbox, a version or a key that is published.
pub(crate) fn is_address(text: &str) -> bool {
    let host = text.rsplit_once('@').map_or(text, |(_, host)| host);
    let host = match host.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => host,
    };
    let is_label = |label: &str| all(label, |c| c.is_ascii_alphanumeric() || c == '-');
    let is_host = host.rsplit_once('.').is_some_and(|(rest, last)| {
        rest.split('.').all(is_label) && last.len() <= 12 && all(last, |c| c.is_ascii_lowercase())
    });
    let digits = text.strip_prefix("0x").unwrap_or(text);
    let is_fingerprint = matches!(digits.len(), 8 | 16 | 40)
        && all(digits, |c| matches!(c, '0'..='9' | 'A'..='F'))
        && !is_number(digits);
    let is_version = host.contains('.') && host.split('.').all(is_number);
    let is_digest = text.starts_with("sha256=") || text.starts_with("sha256:");
    (is_host && !is_random(text))
        || is_digest
        || host == "localhost"
        || is_fingerprint
        || is_version
        || (text.contains('/') && parse_network(text).is_some())
}

/// Whether it is a word or two, a name or a number, short enough to turn up in a text for other reasons.
pub(crate) fn is_word(text: &str) -> bool {
    let spelt = |text: &str, case: fn(char) -> bool| all(text, |c| case(c) || "-_ ".contains(c));
    let rest = text.strip_prefix(char::is_uppercase).unwrap_or(text);
    text.len() < 16
        && (is_number(text) || spelt(rest, char::is_lowercase) || spelt(text, char::is_uppercase))
}

/// Whether it is a word that files hold on any system.
pub(crate) fn is_everyday(text: &str) -> bool {
    listed(EVERYDAY, &text.to_ascii_lowercase())
}

/// Whether it is digits alone.
pub(crate) fn is_number(text: &str) -> bool {
    all(text, |c| c.is_ascii_digit())
}

/// Whether it is spelt as passwords are: one token, in which digits mix with letters.
pub(crate) fn is_telling(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let has_all =
        has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    let switches = text.as_bytes().windows(2).filter(is_switch).count();
    text.len() >= 8
        && !has(u8::is_ascii_whitespace)
        && (has_all || switches >= 3 || is_random(text))
}

/// Whether it is spelt as the passwords are that people choose: several words, or a word and a number.
pub(crate) fn is_chosen(text: &str) -> bool {
    let word = text.trim_end_matches(|c: char| !c.is_alphabetic());
    let is_numbered = text.len() >= word.len() + 2 && all(word, char::is_alphabetic);
    !text.contains([' ', ',']) && (text.len() >= 16 || text.len() >= 10 && is_numbered)
}

/// Whether a machine made it up: a long run that keeps changing between capitals, small letters and digits.
pub(crate) fn is_random(text: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| {
        let pairs = run.as_bytes().windows(2);
        let changes = pairs
            .filter(|pair| class(pair[0]) != class(pair[1]))
            .count();
        let has_digit = run.contains(|c: char| c.is_ascii_digit());
        run.len() >= 16 && changes * if has_digit { 4 } else { 2 } >= run.len()
    })
}

/// A password in base64 may start with a slash too, but hardly with a folder's name after it.
fn is_path(text: &str) -> bool {
    let is_folder = |name: &str| {
        name.len() > 1
            && all(
                name,
                |c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '-' | '_'),
            )
    };
    // Postfix and others put the kind of file first: `hash:/etc/aliases`.
    let path = match text.split_once(':') {
        Some((kind, path)) if all(kind, |c| c.is_ascii_lowercase()) => path,
        _ => text,
    };
    let is_absolute = (path.strip_prefix('/'))
        .and_then(|rest| rest.split('/').next())
        .is_some_and(|top| is_folder(top) && (!is_random(text) || listed(TOP_FOLDERS, top)));
    let is_file = (text.rsplit_once('.')).is_some_and(|(_, ending)| listed(FILE_ENDINGS, ending));
    let is_relative = text.contains('/') && text.split('/').all(is_folder) && !is_telling(text);
    let is_ssh_file = listed("id_dsa id_ecdsa id_ed25519 id_rsa", text);
    let starts = ["~/", "./", "../", "%h/", "$HOME/", "C:\\"];
    is_absolute
        || is_relative
        || is_file
        || is_ssh_file
        || starts.iter().any(|start| text.starts_with(start))
}

/// Whether it is a URL. Any credentials in it are found apart.
pub(crate) fn is_url(text: &str) -> bool {
    let is_scheme = |scheme| all(scheme, |c| matches!(c, 'a'..='z' | '0'..='9' | '+' | '-'));
    (text.split_once("://")).is_some_and(|(scheme, _)| is_scheme(scheme))
}

fn is_reference(text: &str) -> bool {
    let brackets = [("${", "}"), ("{{", "}}"), ("%(", ")s"), ("$(", ")")];
    let is_variable = |name| all(name, |c| c.is_ascii_uppercase() || c == '_');
    let placeholder = text
        .strip_prefix('<')
        .and_then(|rest| rest.strip_suffix('>'));
    text.strip_prefix('$').is_some_and(is_variable)
        || placeholder.is_some_and(is_word)
        || (brackets.iter()).any(|(open, close)| text.starts_with(open) && text.ends_with(close))
}

/// Whether it is an SSH public key, with its type or without.
pub(crate) fn is_public_key(text: &str) -> bool {
    let starts = [
        "AAAAB3NzaC1",
        "AAAAC3NzaC1",
        "AAAAE2VjZHNh",
        "AAAAGnNr",
        "AAAAInNr",
    ];
    (text.split_whitespace()).any(|word| starts.iter().any(|start| word.starts_with(start)))
}

fn all(text: &str, test: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(test)
}
