//! A store, and the one instance that lives in it.

use wasmtime::{Result, Store, UpdateDeadline};

use crate::bindings::exports::saltern::host::functions::Guest as Functions;
use crate::bindings::{Module, ModulePre};
use crate::host::{Host, Seat};

/// The memory of one call of a guest.
pub(crate) struct Instance {
    store: Store<Seat>,
    /// There only if it was made ahead, and no call has entered it.
    unused: Option<Module>,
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
            unused: None,
        }
    }

    /// One that is made now, of a module that calls no import as it starts.
    pub(crate) fn ahead(linked: &ModulePre<Seat>) -> Result<Self> {
        let mut instance = Self::new(linked);
        instance.unused = Some(linked.instantiate(&mut instance.store)?);
        Ok(instance)
    }

    /// Lends it `host` for one call, and gives that back.
    pub(crate) fn serve<T>(
        &mut self,
        linked: &ModulePre<Seat>,
        host: Host,
        call: impl FnOnce(&Functions, &mut Store<Seat>) -> Result<T>,
    ) -> (Result<T>, Host) {
        let Self { store, unused } = self;
        store.set_hostcall_fuel(host.budget.transfer());
        let enter = || {
            store.data_mut().fill(host)?;
            let module = match unused.take() {
                Some(module) => module,
                None => linked.instantiate(&mut *store)?,
            };
            call(module.saltern_host_functions(), store)
        };
        let reply = enter();
        let host = self.store.data_mut().vacate();
        (reply, host.expect("the seat was filled"))
    }

    /// The bytes of its memories and tables.
    pub(crate) fn size(&self) -> u64 {
        self.store.data().size()
    }
}
