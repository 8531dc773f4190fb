//! Whose crontab a tenant may manage.

use crate::bounds::{Entry, Key};
use crate::{Denial, Grant, Reason, Request};

impl Grant {
    /// Decides `request`, a `crontab` command for the table of `owner`, which the host is to run for a
    /// tenant. Cron's jobs run outside all that confines the tenant's programs, so an entry of `commands`
    /// must name the program: `'*'` is not enough.
    pub fn check_crontab(&self, request: &Request<'_>, owner: &str) -> Result<(), Box<Denial>> {
        let Some((name, tenant)) = self.tenant() else {
            return Ok(());
        };
        let names_it = |entry: &Entry| {
            entry.text.split_whitespace().next() == Some("crontab") && entry.allows(request)
        };
        let (reason, rule, remedy) = match tenant.user.as_deref() {
            Some(user) if user != owner => (
                Reason::Protected,
                format!("tenant {name} manages only the crontab of its own user"),
                format!("give the state user: {user}"),
            ),
            None => (
                Reason::Protected,
                format!("tenant {name} has no user, and so no crontab"),
                format!("set tenants.{name}.user"),
            ),
            _ if tenant.bounds.list(Key::Commands).iter().any(names_it) => return Ok(()),
            _ => (
                Reason::Bounds,
                format!(
                    "cron's jobs run outside the limits of tenant {name}, so crontab needs an entry that names it"
                ),
                format!("add 'crontab **' to tenants.{name}.commands"),
            ),
        };
        Err(self.deny(request, reason, rule).with_remedy(remedy))
    }
}
