//! A store, and the one instance that lives in it.

use wasmtime::{Result, Store, UpdateDeadline};

use crate::bindings::exports::saltern::host::functions::Guest as Functions;
use crate::bindings::{Module, ModulePre};
use crate::host::{Handles, Host, Seat};

/// The memory of a guest.
pub(crate) struct Instance {
    store: Store<Seat>,
    /// There once it has been made, ahead or by its first call.
    module: Option<Module>,
    /// What its last call left for the next.
    pub(crate) handles: Option<Handles>,
}

impl Instance {
    /// One that is made within its call, as making it may run the module's code.
    pub(crate) fn new(linked: &ModulePre<Seat>) -> Self {
        let mut store = Store::new(linked.engine(), Seat::default());
        store.limiter(|seat| seat);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().check_time()?;
            Ok(UpdateDeadline::Continue(1))
        });
        Self {
            store,
            module: None,
            handles: None,
        }
    }

    /// One that is made now, of a module that calls no import as it starts.
    pub(crate) fn ahead(linked: &ModulePre<Seat>) -> Result<Self> {
        let mut instance = Self::new(linked);
        instance.module = Some(linked.instantiate(&mut instance.store)?);
        Ok(instance)
    }

    /// Lends it `host` for one call, and gives that back.
    pub(crate) fn serve<T>(
        &mut self,
        linked: &ModulePre<Seat>,
        mut host: Host,
        call: impl FnOnce(&Functions, &mut Store<Seat>) -> Result<T>,
    ) -> (Result<T>, Host) {
        let Self {
            store,
            module,
            handles,
        } = self;
        store.set_hostcall_fuel(host.budget.transfer());
        let enter = || {
            let inherited = handles.take().map(|handles| host.inherit(handles));
            store.data_mut().fill(host)?;
            inherited.transpose()?;
            let module = match module {
                Some(module) => module,
                None => module.insert(linked.instantiate(&mut *store)?),
            };
            call(module.saltern_host_functions(), store)
        };
        let reply = enter();
        let host = self.store.data_mut().vacate();
        (reply, host.expect("the seat was filled"))
    }

    /// Keeps the handles of the call that has ended, for another.
    pub(crate) fn keep_handles(&mut self, host: &mut Host) {
        self.handles = Some(host.bequeath(self.size()));
    }

    /// The bytes of its memories and tables.
    pub(crate) fn size(&self) -> u64 {
        self.store.data().size()
    }
}
