//! The child process that polls one beacon for the daemon, for as long as its standard input is open.
//!
//! Each message from the daemon is `{order, poll}`, and has an `order` when that is new. The reply has the
//! `events`, or an `error`, or neither if there was no poll.

use std::io::{self, Write};

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_machine::PolicyFiles;
use saltern_minion::{Beacon, BeaconEntry, Minion, bus};
use saltern_value::{Dict, Value, dict};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::worker::take_stdout;

/// Polls the beacon that [`serve`](crate::serve) started this process for. `begin` gets the daemon's
/// configuration first.
pub fn serve_beacon(begin: impl FnOnce(&Config)) -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), take_stdout().map_err(Error::local)?);
    let (mut begin, mut beacon) = (Some(begin), None::<Beacon>);
    while let Ok(message) = bus::receive(&mut input) {
        if let Some(order) = message.value("order").as_bytes() {
            let order = msgpack::decode(order)?;
            let (minion, job) = (minion(&order)?, order.value("job"));
            let pillar = order.value("pillar").into_dict().unwrap_or_default();
            if let Some(begin) = begin.take() {
                begin(minion.config());
            }
            match &mut beacon {
                Some(beacon) => beacon.renew(minion, pillar),
                None => {
                    let entry = BeaconEntry::parse(&job.text("name"), &job.value("options"));
                    beacon = Some(Beacon::new(entry.map_err(Error::local)?, minion, pillar));
                }
            }
        }
        let beacon = (beacon.as_mut()).ok_or_else(|| Error::local("The daemon gave no order"))?;
        let reply = match (!beacon.is_held() && message.flag("poll")).then(|| beacon.poll()) {
            Some(Ok(events)) => dict! { "events" => events },
            Some(Err(error)) => dict! { "error" => error.to_string() },
            None => Dict::new(),
        };
        let reply = bus::frame(&reply.into()).map_err(Error::local)?;
        if output.write_all(&reply).is_err() {
            break;
        }
    }
    beacon.iter_mut().for_each(Beacon::close);
    Ok(())
}

fn minion(order: &Value) -> Result<Minion> {
    let files = PolicyFiles::from_value(&order.value("policy"));
    let files = files.ok_or_else(|| Error::local("The daemon's order has no policy"))?;
    let config = Config::from_settled(order.value("options").into_dict().unwrap_or_default());
    Ok(Minion::with_policy(
        config,
        files.parse().map_err(Error::local)?,
    ))
}
