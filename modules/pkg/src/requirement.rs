//! What a state asks of a version: `1.2-3`, `1.2*`, `>=1.2, <2` and the like.

use saltern_sdk::{Result, bail, pkg, regex};

/// Each operator, longest first, with the results of a comparison that it accepts.
const OPERATORS: [(&str, &[i8]); 10] = [
    ("==", &[0]),
    ("!=", &[-1, 1]),
    ("<>", &[-1, 1]),
    (">=", &[0, 1]),
    ("<=", &[-1, 0]),
    (">>", &[1]),
    ("<<", &[-1]),
    (">", &[1]),
    ("<", &[-1]),
    ("=", &[0]),
];

/// Conditions that a version must all meet.
#[derive(Clone)]
pub struct Requirement {
    conditions: Vec<Condition>,
    ignore_epoch: Option<bool>,
}

#[derive(Clone)]
struct Condition {
    accepts: &'static [i8],
    version: String,
}

impl Requirement {
    /// Reads `text`. Unless `ignore_epoch` says otherwise, an epoch counts in `<` and `>`, and where
    /// the text has one.
    pub fn parse(text: &str, ignore_epoch: Option<bool>) -> Result<Self> {
        let condition = |part: &str| {
            let part = part.trim();
            let found = OPERATORS
                .iter()
                .find_map(|(sign, accepts)| Some((part.strip_prefix(sign)?.trim(), *accepts)));
            let (version, accepts) = found.unwrap_or((part, &[0]));
            if version.is_empty() || version.contains(['<', '>', '=']) {
                bail!("'{text}' is not a version: write one such as 1.2-3, '1.2*' or '>=1.2, <2'");
            }
            Ok(Condition {
                accepts,
                version: version.to_owned(),
            })
        };
        Ok(Self {
            conditions: text.split(',').map(condition).collect::<Result<_>>()?,
            ignore_epoch,
        })
    }

    /// The one version that it names, which may have a wildcard.
    pub fn exact(&self) -> Option<&str> {
        match &self.conditions[..] {
            [
                Condition {
                    accepts: [0],
                    version,
                },
            ] => Some(version),
            _ => None,
        }
    }

    /// The same, but a newer version than the one that it names will do.
    pub fn or_newer(mut self) -> Self {
        if self.exact().is_some() {
            self.conditions[0].accepts = &[0, 1];
        }
        self
    }

    /// The first of `versions` that meets it.
    pub fn find<'a>(&self, versions: &'a [String]) -> Result<Option<&'a String>> {
        'versions: for version in versions {
            for condition in &self.conditions {
                if !condition.holds(version, self.ignore_epoch)? {
                    continue 'versions;
                }
            }
            return Ok(Some(version));
        }
        Ok(None)
    }
}

impl Condition {
    fn holds(&self, version: &str, ignore_epoch: Option<bool>) -> Result<bool> {
        let is_equality = matches!(self.accepts, [0] | [-1, 1]);
        let (have, want) = match ignore_epoch.unwrap_or(is_equality && !self.version.contains(':'))
        {
            true => (without_epoch(version), without_epoch(&self.version)),
            false => (version, self.version.as_str()),
        };
        if want.contains('*') && regex::glob_matches(want, have) {
            return Ok(self.accepts.contains(&0));
        }
        Ok(self.accepts.contains(&pkg::compare_versions(have, want)?))
    }
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}
