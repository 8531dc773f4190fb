//! Checking a proxy minion's settings and its proxy module.

use saltern_value::Dict;

use super::subject::Subject;
use super::{Finding, Kind};

/// What keeps a proxy from its device, or shows that a minion is meant to be a proxy.
pub fn check(subject: &Subject, pillar: &Dict) -> Option<Finding> {
    let config = subject.minion.config();
    let (kind, problem, remedy) = match config.is_proxy().then(|| subject.inventory.device()) {
        None => (
            Kind::Option,
            format!(
                "Its pillar has the settings of a {} proxy, and it was checked as a minion.",
                pillar.get("proxy")?.get("proxytype")?
            ),
            "If it is a proxy, check it with --proxyid.",
        ),
        Some(Err(error)) => (Kind::Python, error.to_string(), "See docs/proxy.md."),
        Some(Ok(addresses)) if addresses.is_empty() => (
            Kind::Warning,
            "The proxy's settings name no host and no URL, so it reaches only what the policy lists.".into(),
            "If its module connects anywhere, list that under proxies in the policy (docs/proxy.md).",
        ),
        Some(Ok(_)) => return None,
    };
    Some(Finding {
        kind,
        place: config.id().into(),
        state: None,
        problem,
        remedy,
    })
}
