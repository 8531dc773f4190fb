//! Settings for the modules that are part of the binary, whose shape we know.

use std::ffi::c_void;
use std::sync::Arc;

use rustix::mm::{MprotectFlags, mprotect};
use wasmtime::{Config, CustomCodeMemory, Enabled, PoolingAllocationConfig};

use crate::spares;

/// How many calls may be open at once, counting nested and `parallel` ones.
const CALLS: u32 = 256;

const SLOTS: u32 = CALLS + spares::MOST as u32;

/// Runs code where it lies in the binary, so that only the pages in use are ever read.
pub(crate) fn run_in_place(config: &mut Config) -> &mut Config {
    config.with_custom_code_memory(Some(Arc::new(InPlace)))
}

/// Reuses address space from call to call. wasmtime resets a memory to its first image before the
/// next call has it, which costs a third of mapping a new one.
pub(crate) fn pool(config: &mut Config) -> &mut Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_memories(SLOTS)
        // The SDK's guests are one module, and two small ones that tie it to its imports.
        .total_core_instances(3 * SLOTS)
        .total_tables(2 * SLOTS)
        .table_elements(2048)
        .total_stacks(0)
        .max_unused_warm_slots(spares::MOST as u32)
        .table_keep_resident(16 << 10)
        .linear_memory_keep_resident(1 << 20)
        .pagemap_scan(Enabled::Auto);
    config.allocation_strategy(pool)
}

struct InPlace;

impl InPlace {
    #[expect(unsafe_code, reason = "only a system call can make pages executable")]
    fn protect(start: *const u8, len: usize, flags: MprotectFlags) -> wasmtime::Result<()> {
        // SAFETY: wasmtime names whole pages of a module's text, which nothing writes to, and they
        // stay readable.
        Ok(unsafe { mprotect(start.cast_mut().cast::<c_void>(), len, flags) }?)
    }
}

impl CustomCodeMemory for InPlace {
    fn required_alignment(&self) -> usize {
        rustix::param::page_size()
    }

    fn publish_executable(&self, start: *const u8, len: usize) -> wasmtime::Result<()> {
        Self::protect(start, len, MprotectFlags::READ | MprotectFlags::EXEC)
    }

    /// Another sandbox in this process may be running the same pages.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}
