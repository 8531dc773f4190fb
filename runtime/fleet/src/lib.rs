//! Salt's wire protocol, and the daemon that takes a master's jobs.
//!
//! [`serve`] is the daemon. It holds the connections, decides which publications mean this minion,
//! and starts a child process for each job, in which [`Worker`] does the work. Each beacon has one
//! too, in [`serve_beacon`], and so has a proxy's device, in [`serve_device`].
//! So the daemon loads no module and renders no template, and stays small.
//!
//! [`Remote`] is a master as one job sees it, for a worker or for `saltern call`.

mod answer;
mod beacon_worker;
mod client;
mod crypto;
mod daemon;
mod device_worker;
mod drift_check;
mod error;
mod keys;
mod options;
mod outbox;
mod pipeline;
mod publication;
mod remote;
mod reporter;
mod sign_in;
mod store;
mod transport;
mod worker;

pub use beacon_worker::serve_beacon;
pub use daemon::serve;
pub use device_worker::serve_device;
pub use error::Error;
pub use options::uses_master;
pub use remote::Remote;
pub use worker::Worker;
