//! `wit/signal.wit`.

use saltern_machine::signal::{self, Process};

use super::{Host, Result, each};
use crate::bindings::wit::signal as wit;

impl wit::Host for Host {
    fn list_processes(&mut self) -> Result<Vec<wit::Entry>> {
        Ok(each(signal::list_processes(&self.call)?))
    }

    fn send(&mut self, pid: u32, signal: u8) -> Result<bool> {
        Ok(signal::send(&self.call, pid, signal)?)
    }
}

same_fields!(
    Process => wit::Entry: pid, parent, name, arguments, uid, state, is_job, nice, threads, started, times,
    memory
);
