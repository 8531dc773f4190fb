//! Ties an instance to its call, and charges all that it holds to the call's budget: memories,
//! tables, and bytes behind handles.

use wasmtime::ResourceLimiter;

use super::Host;
use crate::budget::Exhausted;

/// Enough core instances, memories or tables for a component that holds an interpreter.
const MAX_PARTS: usize = 200;

/// The data of an instance's store. The host is there only while the call lasts, so an instance
/// that was made ahead of its call, or that has yet to be cleared away, holds no authority.
#[derive(Default)]
pub struct Seat {
    host: Option<Host>,
    /// What the instance's memories and tables take.
    size: u64,
}

impl Seat {
    /// Starts the call, which pays for what the instance holds already.
    pub(crate) fn fill(&mut self, host: Host) -> Result<(), Exhausted> {
        self.host.insert(host).reserve(self.size)
    }

    /// Ends the call.
    pub(crate) fn vacate(&mut self) -> Option<Host> {
        self.host.take()
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn check_time(&self) -> Result<(), Exhausted> {
        (self.host.iter()).try_for_each(|host| host.budget.check())
    }

    pub(super) fn host(&mut self) -> &mut Host {
        (self.host.as_mut()).expect("only modules that start without imports are made ahead")
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        if let Some(host) = &mut self.host {
            host.reserve(bytes as u64)?;
        }
        self.size += bytes as u64;
        Ok(true)
    }
}

impl Host {
    /// Charges memory that the host holds for the guest, until the call ends or it is released.
    pub(super) fn reserve(&mut self, bytes: u64) -> Result<(), Exhausted> {
        self.budget.reserve(bytes)?;
        self.reserved += bytes;
        Ok(())
    }

    /// Gives back what [`Self::reserve`] took.
    pub(super) fn release(&mut self, bytes: u64) {
        let bytes = self.reserved.min(bytes);
        self.budget.release(bytes);
        self.reserved -= bytes;
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.budget.release(self.reserved);
        self.budget.settle();
    }
}

/// Growing past the budget traps: a refused allocation would only make the guest abort later,
/// without the cause.
impl ResourceLimiter for Seat {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_PARTS
    }

    fn tables(&self) -> usize {
        MAX_PARTS
    }

    fn memories(&self) -> usize {
        MAX_PARTS
    }
}
