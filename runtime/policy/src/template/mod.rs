//! The templates of a manifest: parsed once, and bound to the arguments of each call.

mod step;

use saltern_value::Value;

use self::step::Step;
use crate::Address;
use crate::capability::Kind;
use crate::lookups::{Lookups, SIGNING_POLICIES};
use crate::pattern::{Pattern, STAR, path_parts, split_subtree};

/// The most objects that one template binds to. Any more are not granted.
const MAX_OBJECTS: usize = 100_000;

#[derive(Clone, Debug)]
pub(crate) struct Template {
    kind: Kind,
    pieces: Vec<Piece>,
    subtree: bool,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(Vec<u8>),
    Value { origin: Origin, steps: Vec<Step> },
}

#[derive(Clone, Debug)]
enum Origin {
    Argument(String),
    Setting(String),
}

impl Template {
    /// Parses `text`. The error completes the sentence "the template ...".
    pub fn parse(kind: Kind, text: &str) -> Result<Self, String> {
        let (mut rest, subtree) = split_subtree(kind, text);
        if rest.contains('\0') {
            return Err("holds a NUL character".into());
        }
        if kind == Kind::Path && rest.contains("**") {
            return Err("has ** before its end, where only /** may stand".into());
        }
        if kind == Kind::Path && !rest.starts_with(['/', '{']) {
            return Err("must start with / or with an argument".into());
        }
        if kind == Kind::Address && !text.contains('{') {
            Address::check_pattern(text)?;
        }
        let mut pieces = Vec::new();
        let mut literal = Vec::new();
        while let Some(next) = rest.chars().next() {
            let mut length = next.len_utf8();
            match next {
                '{' | '}' if rest[1..].starts_with(next) => {
                    literal.push(next as u8);
                    length = 2;
                }
                '{' => {
                    let end = rest.find('}').ok_or("has a { that is never closed")?;
                    if !literal.is_empty() {
                        pieces.push(Piece::Text(std::mem::take(&mut literal)));
                    }
                    pieces.push(placeholder(&rest[1..end])?);
                    length = end + 1;
                }
                '}' => return Err("has a } that closes nothing: write }} for the character".into()),
                '*' => literal.push(STAR),
                _ => literal.extend(&rest.as_bytes()[..length]),
            }
            rest = &rest[length..];
        }
        if !literal.is_empty() || pieces.is_empty() {
            pieces.push(Piece::Text(literal));
        }
        Ok(Self {
            kind,
            pieces,
            subtree,
        })
    }

    /// The names of the arguments that it uses.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        let values = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Value { origin, steps } => Some((origin, steps)),
            Piece::Text(_) => None,
        });
        values.flat_map(|(origin, steps)| {
            let own = match origin {
                Origin::Argument(name) => Some(name.as_str()),
                Origin::Setting(_) => None,
            };
            own.into_iter()
                .chain(steps.iter().filter_map(|step| match step {
                    Step::OfUser(name) => Some(name.as_str()),
                    _ => None,
                }))
        })
    }

    /// The keys of the minion's data that it uses.
    pub fn settings(&self) -> Vec<&str> {
        let mut keys = Vec::new();
        for piece in &self.pieces {
            if let Piece::Value { origin, steps } = piece {
                if let Origin::Setting(name) = origin {
                    keys.push(name.as_str());
                }
                if steps.iter().any(|step| matches!(step, Step::Policy(_))) {
                    keys.push(SIGNING_POLICIES);
                }
            }
        }
        keys
    }

    /// Whether it stands for the items of a list.
    pub fn is_list(&self) -> bool {
        self.pieces.iter().any(|piece| {
            let spreads = |step: &Step| matches!(step, Step::Keys | Step::Values | Step::Split);
            matches!(piece, Piece::Value { steps, .. } if steps.iter().any(spreads))
        })
    }

    /// A policy entry for what it usually binds to. An argument becomes a wildcard, and one that is
    /// the start or the last part of a path or URL becomes a whole tree.
    pub fn widest(&self) -> String {
        let is_argument = |piece: Option<&Piece>| matches!(piece, Some(Piece::Value { .. }));
        let nested = matches!(self.kind, Kind::Path | Kind::Url);
        if nested && is_argument(self.pieces.first()) {
            return if self.kind == Kind::Path { "/**" } else { "*" }.into();
        }
        if self.kind == Kind::Address && self.pieces.iter().any(|piece| is_argument(Some(piece))) {
            return self.widest_address();
        }
        let mut text = Vec::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(literal) => text.extend(literal),
                Piece::Value { .. } => text.push(STAR),
            }
        }
        text.dedup_by(|one, other| *one == STAR && *other == STAR);
        let mut subtree = self.subtree;
        if nested && is_argument(self.pieces.last()) && text.ends_with(&[b'/', STAR]) {
            text.truncate(text.len() - 2);
            subtree = true;
        }
        Pattern { text, subtree }.to_string()
    }

    /// An argument may be a host, a port, a socket's path or more than one of those.
    fn widest_address(&self) -> String {
        let parts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(literal) => String::from_utf8_lossy(literal).replace('\0', "*"),
            Piece::Value { .. } => "*".into(),
        });
        let text: String = parts.collect();
        match text.split_once(':') {
            Some(("unix", path)) => {
                let (fixed, _) = path.split_once('*').unwrap_or_default();
                format!("unix:{}/**", fixed.rsplit_once('/').unwrap_or_default().0)
            }
            _ if Address::check_pattern(&text).is_ok() => text,
            Some((scheme @ ("tcp" | "tls"), _)) => format!("{scheme}://*:*"),
            _ => "*".into(),
        }
    }

    /// The patterns that it stands for in one call.
    pub fn bind(
        &self,
        argument: &dyn Fn(&str) -> Option<Value>,
        lookups: &dyn Lookups,
    ) -> Vec<Pattern> {
        let mut texts = Vec::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            let choices = match piece {
                Piece::Text(text) => vec![text.clone()],
                Piece::Value { origin, steps } => {
                    let start = match origin {
                        Origin::Argument(name) => argument(name),
                        Origin::Setting(name) => lookups.setting(name),
                    };
                    // Most arguments are not given, and only `home` makes something of none.
                    if start.is_none() && !steps.contains(&Step::Home) {
                        return Vec::new();
                    }
                    let start = vec![start.unwrap_or_default()];
                    let values = steps.iter().fold(start, |values, step| {
                        values
                            .iter()
                            .flat_map(|value| step.apply(value, argument, lookups))
                            .collect()
                    });
                    values
                        .iter()
                        .filter_map(|value| self.text_of(value))
                        .map(|text| match (index, self.kind) {
                            (0, Kind::Path) => expand_user(text, lookups),
                            _ => text,
                        })
                        .collect()
                }
            };
            texts = if index == 0 {
                choices
            } else {
                self.extend(&texts, &choices)
            };
            if texts.is_empty() {
                break;
            }
        }
        texts
            .into_iter()
            .map(|text| Pattern {
                text,
                subtree: self.subtree,
            })
            .collect()
    }

    fn text_of(&self, value: &Value) -> Option<Vec<u8>> {
        let text = match value {
            Value::Str(text) => text.as_bytes().to_vec(),
            Value::Bytes(bytes) => bytes.to_vec(),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => value.to_string().into_bytes(),
            _ => return None,
        };
        // An empty `{name}` would turn `{name}/**` into the whole disk.
        let vanishes =
            text.is_empty() && matches!(self.kind, Kind::Path | Kind::Url | Kind::Address);
        (!vanishes && !text.contains(&STAR)).then_some(text)
    }

    /// Each head followed by each tail, unless the tail climbs out of the head.
    fn extend(&self, heads: &[Vec<u8>], tails: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let climbs = |text: &[u8]| path_parts(text).filter(|part| part == b"..").count();
        let nested = matches!(self.kind, Kind::Path | Kind::Url);
        let pairs = heads
            .iter()
            .flat_map(|head| tails.iter().map(move |tail| (head, tail)));
        pairs
            .take(MAX_OBJECTS)
            .filter_map(|(head, tail)| {
                let whole = [head.as_slice(), tail].concat();
                (!nested || climbs(&whole) <= climbs(head) && climbs(tail) == 0).then_some(whole)
            })
            .collect()
    }
}

/// Replaces a leading `~` or `~user` with that home folder, as Salt does in a path.
fn expand_user(path: Vec<u8>, lookups: &dyn Lookups) -> Vec<u8> {
    let expanded = path.strip_prefix(b"~").and_then(|rest| {
        let slash = rest.iter().position(|&byte| byte == b'/');
        let (user, rest) = rest.split_at(slash.unwrap_or(rest.len()));
        let user = Some(str::from_utf8(user).ok()?).filter(|user| !user.is_empty());
        Some([lookups.home(user)?.as_bytes(), rest].concat())
    });
    expanded.unwrap_or(path)
}

/// Parses what stands between braces.
fn placeholder(text: &str) -> Result<Piece, String> {
    let mut filters = text.split('|');
    let head = filters.next().unwrap_or_default();
    let mut origin = head
        .strip_prefix('$')
        .map(|name| Origin::Setting(name.to_owned()));
    let is_argument = origin.is_none();
    let mut steps = Vec::new();
    for part in head.split('.').filter(|_| is_argument) {
        let (word, mut brackets) = part.split_at(part.find('[').unwrap_or(part.len()));
        if word.is_empty()
            || !word
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c))
        {
            return Err(format!("has {{{text}}}, which does not name an argument"));
        }
        match origin {
            None => origin = Some(Origin::Argument(word.to_owned())),
            Some(_) => {
                // An entry is looked up in each map of a list, not in those maps' keys.
                steps.pop_if(|step| *step == Step::Keys);
                steps.push(Step::Entry(word.to_owned()));
            }
        }
        while !brackets.is_empty() {
            let (step, rest) = match (brackets.strip_prefix("[]="), brackets.strip_prefix("[]")) {
                (Some(rest), _) => (Step::Values, rest),
                (None, Some(rest)) => (Step::Keys, rest),
                (None, None) => return Err(format!("has {brackets}, where [] or []= may stand")),
            };
            steps.push(step);
            brackets = rest;
        }
    }
    for filter in filters {
        steps.push(match (filter, filter.split_once(':').filter(|(_, word)| !word.is_empty())) {
            ("dirname", _) => Step::Dirname,
            ("basename", _) => Step::Basename,
            ("fixed", _) => Step::Fixed,
            ("home", _) => Step::Home,
            ("split", _) => Step::Split,
            ("nologin", _) => Step::NoLogin,
            ("package", _) => Step::Package,
            (_, Some(("policy", entry))) => Step::Policy(entry.to_owned()),
            (_, Some(("of", user))) => Step::OfUser(user.to_owned()),
            _ => {
                return Err(format!(
                    "has the filter {filter}: use dirname, basename, fixed, home, split, package, nologin, of:ARGUMENT or policy:ENTRY"
                ));
            }
        });
    }
    Ok(Piece::Value {
        origin: origin.expect("splitting a text gives at least one part"),
        steps,
    })
}
