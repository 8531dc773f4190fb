//! Rolling back the atomic runs that were killed, without waiting for the next state run.

use std::rc::Rc;

use saltern_value::list;

use super::link::Link;
use super::{Daemon, jobs};
use crate::worker::Order;

/// Has a worker roll back those of the minion, and then one those of each tenant, within its limits. The
/// master need not be there, unless a reaction wants its files or its pillar.
pub(super) async fn roll_back_killed(daemon: Rc<Daemon>, link: Option<Rc<Link>>) {
    let mut owners = vec![None];
    owners.extend((daemon.policy.current().policy().tenants()).map(|it| Some(it.0.to_owned())));
    owners.retain(|owner| saltern_minion::has_killed_run(&daemon.config, owner.as_deref()));
    for tenant in owners {
        let order = Order {
            job: Some(jobs::own("state.recover".into(), list![].into()).into()),
            tenant,
            master: link.as_ref().and_then(|link| link.master()),
            ..Order::default()
        };
        // The worker logs what it has done.
        let failure = match jobs::work(&daemon, order).await {
            Ok(answer) if answer.get("success") == Some(true.into()) => continue,
            Ok(answer) => answer.get("return").unwrap_or_default().to_string(),
            Err(error) => error.to_string(),
        };
        tracing::error!("An atomic run that was killed is not rolled back: {failure}");
    }
}
