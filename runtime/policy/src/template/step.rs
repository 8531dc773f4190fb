//! The steps and filters that lead from an argument to a template's values.

use saltern_value::Value;

use crate::Lookups;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Entry(String),
    Keys,
    Values,
    Split,
    Package,
    NoLogin,
    Dirname,
    Basename,
    Fixed,
    Home,
    /// A path of the user whom this argument names.
    OfUser(String),
    Policy(String),
}

impl Step {
    pub fn apply(
        &self,
        value: &Value,
        argument: &dyn Fn(&str) -> Option<Value>,
        lookups: &dyn Lookups,
    ) -> Vec<Value> {
        let items = || match value {
            Value::List(list) => list.iter().collect(),
            Value::Tuple(items) => items.to_vec(),
            other => vec![other.clone()],
        };
        let spread = |item: Value| match item.as_dict() {
            Some(map) if *self == Self::Keys => map.keys().collect(),
            Some(map) => map.values().collect(),
            None => vec![item],
        };
        let one = |found: Option<Value>| found.into_iter().collect();
        match (self, value) {
            (Self::Entry(key), _) => items().iter().filter_map(|item| item.get(key)).collect(),
            (Self::Keys | Self::Values, _) => items().into_iter().flat_map(spread).collect(),
            (Self::Home, Value::None) => one(lookups.home(None).map(Value::from)),
            (Self::Home, Value::Str(_) | Value::Int(_)) => {
                one(lookups.home(Some(&value.to_str())).map(Value::from))
            }
            (Self::OfUser(name), Value::Str(path))
                if path.starts_with('/') && argument(name).is_none_or(|user| user.is_none()) =>
            {
                vec![value.clone()]
            }
            (Self::OfUser(name), Value::Str(path)) => {
                let users = argument(name).filter(|users| !users.is_none());
                let users = users.into_iter().flat_map(|users| users.one_or_many());
                users
                    .filter_map(|user| of_user(path, &user.to_str(), lookups))
                    .map(Value::from)
                    .collect()
            }
            (Self::Policy(entry), Value::Str(policy)) => one(lookups.signing_policy(policy, entry)),
            (Self::Split, Value::Str(text)) => {
                let words = text.split(|c: char| c == ',' || c.is_whitespace());
                words
                    .filter(|word| !word.is_empty())
                    .map(Value::from)
                    .collect()
            }
            (Self::Package, Value::Str(text)) => one(text.split('=').next().map(Value::from)),
            (Self::NoLogin, Value::Str(url)) => vec![without_login(url).into()],
            (Self::Split | Self::Package | Self::NoLogin, _) => vec![value.clone()],
            (Self::Fixed, Value::Str(glob)) => {
                let plain = |part: &&str| !part.contains(['*', '?', '[']);
                let parts = glob.split_inclusive('/').take_while(plain);
                vec![parts.collect::<String>().into()]
            }
            (Self::Dirname | Self::Basename, Value::Str(path)) => {
                let query = path.find('?').filter(|&at| path[..at].contains("://"));
                let path = path[..query.unwrap_or(path.len())].trim_end_matches('/');
                let (folder, name) = match path.rsplit_once('/') {
                    Some(("", name)) => ("/", name),
                    split => split.unwrap_or(("", path)),
                };
                vec![if *self == Self::Dirname { folder } else { name }.into()]
            }
            _ => Vec::new(),
        }
    }
}

/// An HTTP URL without its user and password. Any other text stays as it is.
fn without_login(url: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let server = rest.split('/').next().unwrap_or(rest);
    let start = server.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[start..])
}

/// A path as sshd reads `AuthorizedKeysFile`: with `%u`, `%h` and `%%`, from the user's home folder.
fn of_user(path: &str, user: &str, lookups: &dyn Lookups) -> Option<String> {
    let home = lookups.home(Some(user))?;
    let mut expanded = String::new();
    let mut characters = path.chars();
    while let Some(character) = characters.next() {
        match (character, (character == '%').then(|| characters.next())) {
            (_, None | Some(Some('%'))) => expanded.push(character),
            (_, Some(Some('u'))) => expanded.push_str(user),
            (_, Some(Some('h'))) => expanded.push_str(&home),
            _ => return None,
        }
    }
    match expanded.chars().next()? {
        '/' => Some(expanded),
        _ => Some(format!("{home}/{expanded}")),
    }
}
