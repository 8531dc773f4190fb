//! What a manifest's templates may ask while they are bound.

use saltern_policy::Lookups;
use saltern_value::Value;

use crate::caller::Caller;

impl Lookups for Caller {
    fn home(&self, user: Option<&str>) -> Option<String> {
        saltern_machine::users::home(Some(user.unwrap_or(&self.call.uid().to_string())))
    }

    fn setting(&self, name: &str) -> Option<Value> {
        crate::settings::setting(self, name)
    }

    /// A policy in pillar wins over one in the options. It is a map, or a list of maps.
    fn signing_policy(&self, policy: &str, entry: &str) -> Option<Value> {
        let named = |policies: Option<Value>| policies?.get(policy).filter(Value::is_true);
        let key = "x509_signing_policies";
        let policy = named(self.pillar().get(key)).or_else(|| named(self.job.option(key)))?;
        let parts = policy.one_or_many();
        parts.iter().rev().find_map(|part| part.get(entry))
    }
}
