//! What the host looks up for the templates of a manifest.

use saltern_value::Value;

/// What templates may ask of the host.
pub trait Lookups {
    /// The home folder of `user` (a name or a number), or of the current user.
    fn home(&self, user: Option<&str>) -> Option<String>;

    /// One entry, such as `signing_cert`, of the signing policy called `policy`.
    fn signing_policy(&self, policy: &str, entry: &str) -> Option<Value>;

    /// A setting such as `hosts.file`: an option, or else a grain, a pillar value or Salt's default.
    fn setting(&self, _name: &str) -> Option<Value> {
        None
    }
}

/// The key under which the signing policies are kept.
pub(crate) const SIGNING_POLICIES: &str = "x509_signing_policies";

/// Lookups that keep back what a module may not read. It would learn a bound value from a denial.
pub(crate) struct Screened<'a> {
    pub lookups: &'a dyn Lookups,
    pub may_read: &'a dyn Fn(&str) -> bool,
}

impl Lookups for Screened<'_> {
    fn home(&self, user: Option<&str>) -> Option<String> {
        self.lookups.home(user)
    }

    fn signing_policy(&self, policy: &str, entry: &str) -> Option<Value> {
        (self.may_read)(SIGNING_POLICIES).then(|| self.lookups.signing_policy(policy, entry))?
    }

    fn setting(&self, name: &str) -> Option<Value> {
        (self.may_read)(name).then(|| self.lookups.setting(name))?
    }
}

/// Lookups that find nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoLookups;

impl Lookups for NoLookups {
    fn home(&self, _: Option<&str>) -> Option<String> {
        None
    }

    fn signing_policy(&self, _: &str, _: &str) -> Option<Value> {
        None
    }
}
