//! Reading the job's grains, pillar and options, as far as a caller may.

use saltern_policy::{Capability, Denial, Request};
use saltern_sandbox::Data;
use saltern_value::Value;

use crate::caller::Caller;
use crate::error::Result;

impl Caller {
    /// The value at `path`, whose parts have `delimiter` between them. With an empty one, it is one name.
    pub(crate) fn look_up(&self, data: Data, path: &str, delimiter: &str) -> Result<Option<Value>> {
        self.check_data(data, path, delimiter)?;
        Ok(match data {
            Data::Grains => self.grain(path, delimiter),
            Data::Pillar => Value::from(self.pillar()).traverse(path, delimiter),
            Data::Options => {
                Value::from(self.opts_at(path, delimiter).clone()).traverse(path, delimiter)
            }
        })
    }

    /// All of `data`.
    pub(crate) fn all(&self, data: Data) -> Result<Value> {
        self.check_data(data, "", "")?;
        Ok(Value::from(match data {
            Data::Grains => self.facts().all(),
            Data::Pillar => self.pillar(),
            Data::Options => self.opts().clone(),
        }))
    }

    /// Permits reading what is at `path`. The empty one is everything. The author needs nothing.
    pub(crate) fn check_data(&self, data: Data, path: &str, delimiter: &str) -> Result<()> {
        if !self.call.grant().is_author() {
            (self.call).check(&Request::name(capability(data), &key(path, delimiter)))?;
        }
        Ok(())
    }

    /// Whether [`Self::check_data`] would.
    pub(crate) fn may_read(&self, data: Data, path: &str, delimiter: &str) -> bool {
        self.call.grant().is_author()
            || (self.call).allows(&Request::name(capability(data), &key(path, delimiter)))
    }

    /// Why it would not. Nothing is recorded.
    pub(crate) fn denial_of(&self, data: Data, path: &str, delimiter: &str) -> Option<Box<Denial>> {
        let key = key(path, delimiter);
        (self
            .call
            .grant()
            .check(&Request::name(capability(data), &key)))
        .err()
    }

    /// Whether it may read all grains, pillar and options, as the author may.
    pub(crate) fn sees_all_data(&self) -> bool {
        let all = [Data::Grains, Data::Pillar, Data::Options];
        all.into_iter().all(|data| self.may_read(data, "", ""))
    }

    /// Whether it gets the job's grains, pillar and options themselves, as in Salt. A third-party
    /// module gets copies, or its template could rewrite what later states do as root.
    pub(crate) fn may_change_data(&self) -> bool {
        !self.call.grant().serves_third_party()
    }
}

fn capability(data: Data) -> Capability {
    match data {
        Data::Grains => Capability::Grain,
        Data::Pillar => Capability::Pillar,
        Data::Options => Capability::Option,
    }
}

/// `path` as grants spell it. They cannot spell a part that holds a colon, so the key ends before one.
fn key(path: &str, delimiter: &str) -> String {
    let parts: Vec<_> = match delimiter {
        "" => vec![path],
        _ => path.split(delimiter).collect(),
    };
    let spelt = parts.iter().take_while(|part| !part.contains(':'));
    spelt.copied().collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_delimiter_reaches_no_other_key() {
        assert_eq!(key("db:password", ":"), "db:password");
        assert_eq!(key("db|password", "|"), "db:password");
        assert_eq!(key("public", "ubl"), "p:ic");
        assert_eq!(key("a|public:b|c", "|"), "a");
        assert_eq!(key("public:b", ""), "");
    }
}
