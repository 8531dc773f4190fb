//! The child process that holds a proxy's connection to its device, for as long as its standard input is open.
//!
//! It is sent the daemon's options there. Its standard output is the socket that jobs come to.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use saltern_config::Config;
use saltern_machine::LastGoodPolicy;
use saltern_minion::{Attendant, Minion, bus};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::worker::take_stdout;

/// How long the proxy module's `shutdown` may take once the daemon has gone.
const FAREWELL: Duration = Duration::from_secs(30);

/// Holds the connection for the [`serve`](crate::serve) that started this process. `begin` gets the daemon's
/// configuration first.
pub fn serve_device(begin: impl FnOnce(&Config)) -> Result<()> {
    let listener = OwnedFd::from(take_stdout().map_err(Error::local)?);
    let options = bus::receive(&mut io::stdin()).map_err(Error::local)?;
    let config = Config::from_settled(options.into_dict().unwrap_or_default());
    begin(&config);
    let interval = config.time("proxy_keep_alive_interval", 60.0);
    let interval = interval.filter(|_| config.flag("proxy_keep_alive"));
    let attendant = &*Box::leak(Box::new(Attendant::new(current_minion(config)?)));
    let abort = || std::process::exit(0);
    (attendant.serve(listener.into(), interval, abort)).map_err(Error::local)?;
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    // Jobs outlive their daemon.
    attendant.await_quiet();
    let limit = move || {
        thread::sleep(FAREWELL);
        abort();
    };
    thread::Builder::new().spawn(limit).map_err(Error::local)?;
    attendant.close("the proxy stops");
    Ok(())
}

/// Gives the minion under the policy of the moment. What is wrong with its files is for the daemon to log.
fn current_minion(config: Config) -> Result<impl Fn() -> Minion> {
    let policy = LastGoodPolicy::open(config.conf_dir(), &config.cachedir());
    let policy = policy.map_err(Error::local)?;
    let make = move |it: &LastGoodPolicy| Minion::with_policy(config.clone(), it.policy().clone());
    let held = Mutex::new((make(&policy), policy));
    Ok(move || {
        let (minion, policy) = &mut *held.lock().unwrap_or_else(PoisonError::into_inner);
        let before = policy.files().clone();
        if policy.reload().is_ok() && *policy.files() != before {
            *minion = make(policy);
        }
        minion.clone()
    })
}
