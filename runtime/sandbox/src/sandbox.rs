//! The engine, and loading code into it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use crate::bindings::ModulePre;
use crate::{Guest, host};

/// How often running guests look at their clocks.
const TICK: Duration = Duration::from_millis(100);

/// Loads guests. One is enough for a process.
pub struct Sandbox {
    engine: Engine,
}

/// Why a component cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct LoadError(#[from] wasmtime::Error);

impl Sandbox {
    /// Sets up wasmtime, and the thread that interrupts guests.
    pub fn new() -> Result<Self, LoadError> {
        let engine = Engine::new(&saltern_codegen::config())?;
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
        Ok(Self { engine })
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
    /// with `saltern_codegen`'s settings, unchanged.
    #[expect(unsafe_code, reason = "precompiled code is trusted native code")]
    pub unsafe fn load_precompiled(&self, code: &[u8]) -> Result<Guest, LoadError> {
        // SAFETY: the caller vouches for the bytes.
        self.link(&unsafe { Component::deserialize(&self.engine, code) }?)
    }

    fn link(&self, component: &Component) -> Result<Guest, LoadError> {
        let mut linker = Linker::new(&self.engine);
        let kind = component.component_type();
        let imports: Vec<_> = kind.imports(&self.engine).map(|(name, _)| name).collect();
        host::link(&mut linker, &imports)?;
        Ok(Guest::new(ModulePre::new(
            linker.instantiate_pre(component)?,
        )?))
    }
}
