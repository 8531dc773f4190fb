//! WASI with nothing granted. Guests in other languages import all of it, used or not.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::bindings::sync::io::poll;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::{Host, Seat};

/// Links all of WASI, with our timers in place of its own.
pub(super) fn link(linker: &mut Linker<Seat>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, Seat::host)?;
    poll::add_to_linker::<_, HasSelf<_>>(linker, Seat::host)
}

/// A guest that waits runs no code, so nothing could interrupt it. With no stream or socket, a timer
/// is all that it can wait for, and each one rings when the call's time is up, at the latest.
impl monotonic_clock::Host for Host {
    fn now(&mut self) -> Result<u64> {
        self.clocks().now()
    }

    fn resolution(&mut self) -> Result<u64> {
        self.clocks().resolution()
    }

    fn subscribe_instant(&mut self, when: u64) -> Result<Resource<DynPollable>> {
        let nanoseconds = when.saturating_sub(self.now()?);
        self.subscribe_duration(nanoseconds)
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Resource<DynPollable>> {
        let left = u64::try_from(self.budget.time_left()?.as_nanos()).unwrap_or(u64::MAX);
        self.clocks().subscribe_duration(nanoseconds.min(left))
    }
}

/// To wait for a timer is to sleep.
impl poll::Host for Host {
    fn poll(&mut self, timers: Vec<Resource<DynPollable>>) -> Result<Vec<u32>> {
        (self.budget).sleeping(|| poll::Host::poll(&mut self.table, timers))?
    }
}

impl poll::HostPollable for Host {
    fn ready(&mut self, timer: Resource<DynPollable>) -> Result<bool> {
        poll::HostPollable::ready(&mut self.table, timer)
    }

    fn block(&mut self, timer: Resource<DynPollable>) -> Result<()> {
        (self.budget).sleeping(|| poll::HostPollable::block(&mut self.table, timer))?
    }

    fn drop(&mut self, timer: Resource<DynPollable>) -> Result<()> {
        poll::HostPollable::drop(&mut self.table, timer)
    }
}

impl WasiView for Seat {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.host().ctx()
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // The builder starts with no folder, variable or standard stream.
        let nothing = || {
            let mut builder = WasiCtx::builder();
            builder
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false);
            builder.build()
        };
        WasiCtxView {
            ctx: self.wasi.get_or_insert_with(nothing),
            table: &mut self.table,
        }
    }
}
