//! What two tenants share, so that one can disturb the other or pass for it.

use super::Review;
use crate::bounds::{Entry, Key, NO_PACKAGE};
use crate::pattern::{Pattern, overlap, wildcards};
use crate::services::short_name;
use crate::signing::SignRule;
use crate::{Tenant, Verb};

/// What leaves a service down, for a while or for good.
const DISTURBING: [Verb; 4] = [Verb::Stop, Verb::Restart, Verb::Disable, Verb::Mask];

impl Review<'_> {
    pub(super) fn neighbours(&mut self, name: &str, tenant: &Tenant) {
        let (section, bounds) = (format!("tenants.{name}"), &tenant.bounds);
        let (policy, machine) = (self.policy, self.machine);
        let others = || policy.tenants().filter(|(other, _)| *other != name);
        let sharer = |key, shares: &dyn Fn(&Entry) -> bool| {
            let mut others = others();
            let found = others.find(|(_, other)| other.bounds.list(key).iter().any(shares));
            found.map(|(other, _)| other)
        };

        // Two names may have one number.
        let uid = |tenant: &Tenant| Some(machine.user(tenant.user.as_deref()?)?.0);
        let own = uid(tenant);
        let is_same =
            |other: &Tenant| other.user == tenant.user || own.is_some() && uid(other) == own;
        if let Some((user, (other, _))) =
            (tenant.user.as_ref()).zip(others().find(|it| is_same(it.1)))
        {
            let message = format!(
                "{section}.user: {user} is the user of tenant {other} too, so each can act as the other"
            );
            self.warn(&tenant.user_line, message);
        }
        for key in [Key::Write, Key::Read, Key::ReadKeys, Key::UseKeys] {
            self.each(&section, bounds, key, |entry| {
                let (other, _) =
                    others().find(|(_, other)| other.has_place_named_by(&entry.pattern))?;
                Some(format!("overlaps the paths of tenant {other}"))
            });
        }
        self.each(&section, bounds, Key::Services, |entry| {
            let verb = DISTURBING.into_iter().find(|verb| entry.has_verb(*verb))?;
            let name = |entry: &Entry| wildcards(short_name(&entry.text));
            let other = sharer(Key::Services, &|it| overlap(&name(entry), &name(it)))?;
            Some(format!(
                "is shared with tenant {other}, and this one may {verb} it. Give it only [reload], or an action"
            ))
        });
        self.each(&section, bounds, Key::Packages, |entry| {
            let shares = |it: &Entry| it.text != NO_PACKAGE && overlap(&entry.pattern.text, &it.pattern.text);
            let other = sharer(Key::Packages, &shares).filter(|_| entry.text != NO_PACKAGE)?;
            Some(format!(
                "is shared with tenant {other}, and this one may remove it, hold it or change its version"
            ))
        });
        for rule in bounds.sign.iter().flatten() {
            let shares = |other: &Tenant| {
                (other.bounds.sign.iter().flatten()).any(|it| share_a_name(rule, it))
            };
            if let Some((other, _)) = others().find(|(_, other)| shares(other)) {
                let message =
                    format!("{section}.sign: tenant {other} may sign some of the same names");
                self.warn(&tenant.sign_line, message);
            }
        }
    }
}

impl Tenant {
    /// Whether `pattern` names something that it writes, or its trees. A wider pattern leaves those out.
    pub(crate) fn has_place_named_by(&self, pattern: &Pattern) -> bool {
        let names = |own: &Pattern| pattern.meets(own) && pattern.is_within(own.anchor().0);
        (self.bounds.list(Key::Write).iter()).any(|entry| names(&entry.pattern))
            || self.roots().any(|root| pattern.is_within(root))
    }
}

fn share_a_name(one: &SignRule, other: &SignRule) -> bool {
    let labels = |name: &str| Vec::from_iter(name.to_ascii_lowercase().split('.').map(wildcards));
    let agree = |a: &String, b: &String| {
        let (own, others) = (labels(a), labels(b));
        let same_labels =
            own.len() == others.len() && own.iter().zip(&others).all(|(a, b)| overlap(a, b));
        a == "*" || b == "*" || same_labels
    };
    one.ca == other.ca && (one.names.iter()).any(|a| other.names.iter().any(|b| agree(a, b)))
}
