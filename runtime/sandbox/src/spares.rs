//! Instances of a busy module, made ahead and cleared away on another processor.
//!
//! Making and wiping an instance takes as long as a typical state does. A run is one state after
//! another, so a second processor can do that meanwhile. No instance serves two calls.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};

use parking_lot::Mutex;

use crate::bindings::ModulePre;
use crate::host::Seat;
use crate::instance::Instance;

/// The calls after which a module counts as busy.
const BUSY: usize = 16;

/// The most instances that wait for a call, and the most that wait to be cleared away.
const STOCK: usize = 8;

/// The most modules of a sandbox that keep spares.
const MODULES: usize = 4;

/// The most instances that a sandbox holds outside calls: two stocks, and one in the making.
pub(crate) const MOST: usize = MODULES * (2 * STOCK + 1);

/// An instance that has grown beyond this is cleared away at once.
const LARGE: u64 = 2 << 20;

/// Counts the modules of a sandbox that have become busy.
#[derive(Clone, Default)]
pub(crate) struct Busy(Arc<AtomicUsize>);

/// One module's spare instances.
pub(crate) struct Spares {
    shelf: Arc<Shelf>,
    calls: AtomicUsize,
    busy: Busy,
    /// After `shelf`, so that it is dropped later.
    keeper: OnceLock<Keeper>,
}

struct Shelf {
    linked: ModulePre<Seat>,
    fresh: Mutex<Vec<Instance>>,
    spent: Mutex<Vec<Instance>>,
}

impl Spares {
    /// For a module that calls no import as it starts.
    pub(crate) fn new(linked: ModulePre<Seat>, busy: Busy) -> Self {
        Self {
            shelf: Arc::new(Shelf {
                linked,
                fresh: Mutex::default(),
                spent: Mutex::default(),
            }),
            calls: AtomicUsize::new(0),
            busy,
            keeper: OnceLock::new(),
        }
    }

    /// An instance that no call has entered, if one is ready.
    pub(crate) fn take(&self) -> Option<Instance> {
        if self.calls.fetch_add(1, Relaxed) == BUSY {
            self.start_keeper();
        }
        self.shelf.fresh.lock().pop()
    }

    /// Drops an instance whose call is over, now or soon.
    pub(crate) fn discard(&self, instance: Instance) {
        let Some(Keeper(keeper)) = self.keeper.get() else {
            return;
        };
        let mut spent = self.shelf.spent.lock();
        if spent.len() < STOCK && instance.size() <= LARGE {
            spent.push(instance);
        }
        // Waking a thread costs too, so it is given several at a time.
        if spent.len() >= STOCK / 2 {
            keeper.unpark();
        }
    }

    /// Without a keeper, each call makes its own instance.
    fn start_keeper(&self) {
        let has_room = thread::available_parallelism().is_ok_and(|count| count.get() > 1);
        if has_room && self.busy.0.fetch_add(1, Relaxed) < MODULES {
            let shelf = Arc::downgrade(&self.shelf);
            let builder = thread::Builder::new().name("spares".into());
            if let Ok(keeper) = builder.spawn(move || keep(&shelf)) {
                self.keeper.get_or_init(|| Keeper(keeper.thread().clone()));
            }
        }
    }
}

fn keep(shelf: &Weak<Shelf>) {
    while let Some(shelf) = shelf.upgrade() {
        while shelf.tend() {}
        drop(shelf);
        thread::park();
    }
}

impl Shelf {
    /// Clears one instance away and makes one, as needed. Says whether it did anything.
    fn tend(&self) -> bool {
        let spent = self.spent.lock().pop();
        let cleared = spent.map(drop).is_some();
        let is_short = self.fresh.lock().len() < STOCK;
        let fresh = is_short.then(|| Instance::ahead(&self.linked).ok());
        let made = fresh.flatten().map(|it| self.fresh.lock().push(it));
        cleared || made.is_some()
    }
}

/// The thread that tends a shelf.
struct Keeper(Thread);

impl Drop for Keeper {
    /// Lets it find that the shelf is gone.
    fn drop(&mut self) {
        self.0.unpark();
    }
}
