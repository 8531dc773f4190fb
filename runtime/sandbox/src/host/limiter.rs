//! Charges all that an instance holds to its budget: memories, tables, and bytes behind handles.

use wasmtime::ResourceLimiter;

use super::Host;
use crate::budget::Exhausted;

/// Enough core instances, memories or tables for a component that holds an interpreter.
const MAX_PARTS: usize = 200;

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
    }
}

/// Growing past the budget traps: a refused allocation would only make the guest abort later,
/// without the cause.
impl ResourceLimiter for Host {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.reserve(to.saturating_sub(from) as u64)?;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.reserve(to.saturating_sub(from).saturating_mul(size_of::<usize>()) as u64)?;
        Ok(true)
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
