//! The engine, and loading code into it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use crate::bindings::ModulePre;
use crate::host::Seat;
use crate::spares::{Busy, Spares};
use crate::{Guest, address_space, embedded, host};

/// How often running guests look at their clocks.
const TICK: Duration = Duration::from_millis(100);

/// Loads guests. One is enough for a process.
pub struct Sandbox {
    engine: Engine,
    busy: Busy,
}

/// Why a component cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct LoadError(#[from] wasmtime::Error);

impl Sandbox {
    /// A sandbox for any component. It takes code that was compiled ahead, unless
    /// [address space is scarce](crate::is_address_space_scarce).
    pub fn new() -> Result<Self, LoadError> {
        Self::start(Engine::new(&address_space::config())?)
    }

    /// A sandbox for [`Self::load_embedded`], which confines guests alike and starts them sooner.
    pub fn for_embedded() -> Result<Self, LoadError> {
        let mut config = saltern_codegen::config();
        let config = embedded::run_in_place(config.enable_compiler(false));
        // The pool takes more address space than some kernels have.
        let pooled = Engine::new(embedded::pool(&mut config.clone()));
        Self::start(pooled.or_else(|_| Engine::new(config))?)
    }

    /// Starts the thread that interrupts the engine's guests.
    fn start(engine: Engine) -> Result<Self, LoadError> {
        let weak = engine.weak();
        let tick = move || {
            while let Some(engine) = weak.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(TICK);
            }
        };
        let thread = std::thread::Builder::new()
            .name("epoch".into())
            .stack_size(64 << 10);
        thread.spawn(tick).map_err(wasmtime::Error::from)?;
        Ok(Self {
            engine,
            busy: Busy::default(),
        })
    }

    /// The same number for two sandboxes only if each can run the other's native code.
    pub fn compatibility(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.engine
            .precompile_compatibility_hash()
            .hash(&mut hasher);
        hasher.finish()
    }

    /// Loads a component's native code.
    ///
    /// # Safety
    ///
    /// `code` runs outside the sandbox's control, so it must be what this version of wasmtime made
    /// with this sandbox's settings, unchanged.
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    pub unsafe fn load_precompiled(&self, code: &[u8]) -> Result<Guest, LoadError> {
        // SAFETY: the caller vouches for the bytes.
        let component = unsafe { Component::deserialize(&self.engine, code) }?;
        Ok(Guest::new(self.link(&component)?, None))
    }

    /// Maps a component's native code from a file, so that only the pages in use are ever read.
    ///
    /// # Safety
    ///
    /// As for [`Self::load_precompiled`], and the file must not change while the guest lives.
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    pub unsafe fn load_mapped(&self, path: &Path) -> Result<Guest, LoadError> {
        // SAFETY: the caller vouches for the file.
        let component = unsafe { Component::deserialize_file(&self.engine, path) }?;
        Ok(Guest::new(self.link(&component)?, None))
    }

    /// Loads native code that is part of the binary, without copying it. It must start on a page,
    /// and be built with the Rust SDK.
    ///
    /// # Safety
    ///
    /// As for [`Self::load_precompiled`].
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    pub unsafe fn load_embedded(&self, code: &'static [u8]) -> Result<Guest, LoadError> {
        if !code
            .as_ptr()
            .addr()
            .is_multiple_of(rustix::param::page_size())
        {
            return Err(wasmtime::format_err!("its code does not start on a page").into());
        }
        // SAFETY: the caller vouches for the bytes, and they live, unchanged, as long as the process.
        let component = unsafe { Component::deserialize_raw(&self.engine, code.into()) }?;
        let linked = self.link(&component)?;
        let spares = Spares::new(linked.clone(), self.busy.clone());
        Ok(Guest::new(linked, Some(spares)))
    }

    fn link(&self, component: &Component) -> Result<ModulePre<Seat>, LoadError> {
        let mut linker = Linker::new(&self.engine);
        let kind = component.component_type();
        let imports: Vec<_> = kind.imports(&self.engine).map(|(name, _)| name).collect();
        host::link(&mut linker, &imports)?;
        Ok(ModulePre::new(linker.instantiate_pre(component)?)?)
    }
}
