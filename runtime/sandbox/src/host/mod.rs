//! The state behind one instance, and an adapter for each WIT interface.

/// Converts between a WIT enum and its twin in the host, whose variants have the same names.
macro_rules! same_variants {
    ($from:ty => $to:ty: $($variant:ident),+) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type From = $from;
                match value {
                    $(From::$variant => Self::$variant),+
                }
            }
        }
    };
}

/// The same for a record. It names every field of both, so neither can gain one unnoticed.
macro_rules! same_fields {
    ($from:ty => $to:ty: $($field:ident),+) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type From = $from;
                let From { $($field),+ } = value;
                Self { $($field),+ }
            }
        }
    };
}

mod accounts;
mod clock;
mod connection;
mod content;
mod context;
mod fault;
mod file;
mod fleet;
mod kmod;
mod library;
mod log;
mod modules;
mod mount;
mod net;
mod pkg;
mod power;
mod process;
mod random;
mod regex;
mod replace;
mod run;
mod seat;
mod service;
mod signal;
mod sources;
mod wasi;
mod x509;

use std::collections::VecDeque;
use std::sync::Arc;

use saltern_machine::file::replace::Replacement;
use saltern_machine::net::Connection;
use saltern_machine::{Call, Turn};
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::WasiCtx;

pub use self::fault::{Fault, Result};
pub use self::seat::Seat;
use crate::bindings::wit;
use crate::{Budget, Context, Services};

/// The most handles that an instance may hold at once.
const MAX_HANDLES: usize = 10_000;

/// What the host keeps for one call.
pub struct Host {
    call: Call,
    services: Arc<dyn Services>,
    table: ResourceTable,
    /// Taken back if the call ends before it is committed.
    replacement: Option<Replacement>,
    /// Made when first used, which Rust guests never do.
    wasi: Option<WasiCtx>,
    /// What this instance has taken from its budget.
    reserved: u64,
    /// What no other call may edit until this one ends.
    turns: VecDeque<Turn>,
    pub(crate) budget: Budget,
    pub(crate) was_denied: bool,
    pub(crate) panic: Option<String>,
}

impl Host {
    pub(crate) fn new(
        Context {
            call,
            budget,
            services,
        }: Context,
    ) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Self {
            call,
            services,
            table,
            replacement: None,
            wasi: None,
            reserved: 0,
            turns: VecDeque::new(),
            budget,
            was_denied: false,
            panic: None,
        }
    }
}

/// What an instance's memory refers to, and so must last as long as that does.
pub(crate) struct Handles {
    table: ResourceTable,
    wasi: Option<WasiCtx>,
    /// The bytes behind them.
    size: u64,
}

impl Handles {
    pub(crate) fn connections(&mut self) -> impl Iterator<Item = &Connection> {
        self.table.iter_mut().filter_map(|it| it.downcast_ref())
    }
}

impl Host {
    /// Takes over the handles of the instance's last call, and pays for them.
    pub(crate) fn inherit(&mut self, handles: Handles) -> wasmtime::Result<()> {
        (self.table, self.wasi) = (handles.table, handles.wasi);
        Ok(self.reserve(handles.size)?)
    }

    /// Gives up its handles, for the next call of an instance whose memories take `memory`.
    pub(crate) fn bequeath(&mut self, memory: u64) -> Handles {
        Handles {
            table: std::mem::take(&mut self.table),
            wasi: self.wasi.take(),
            size: self.reserved.saturating_sub(memory),
        }
    }
}

/// Converts each item of a list.
fn each<A, B: From<A>>(list: Vec<A>) -> Vec<B> {
    list.into_iter().map(B::from).collect()
}

macro_rules! interfaces {
    ($($interface:ident),+ $(,)?) => {
        /// The interfaces of `saltern:host`.
        pub(crate) const INTERFACES: &[&str] = &[$(stringify!($interface)),+];

        /// Links the interfaces among `imports`, and spares the time for the others.
        pub(crate) fn link(linker: &mut Linker<Seat>, imports: &[&str]) -> wasmtime::Result<()> {
            let wants = |prefix: &str| imports.iter().any(|import| import.starts_with(prefix));
            $(if wants(concat!("saltern:host/", stringify!($interface), "@")) {
                wit::$interface::add_to_linker::<_, HasSelf<_>>(linker, Seat::host)?;
            })+
            if wants("wasi:") {
                wasi::link(linker)?;
            }
            Ok(())
        }
    };
}

interfaces!(
    accounts, clock, content, context, file, fleet, kmod, library, log, modules, mount, net, pkg,
    power, process, random, regex, replace, run, service, signal, sources, types, x509,
);
