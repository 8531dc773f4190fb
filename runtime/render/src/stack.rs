//! Measures the stack, since no count of levels is safe in every build.

use std::cell::Cell;

use crate::error::{Error, Result};

thread_local! {
    /// Where this thread's outermost rendering began. `salt[...]` can start others inside it.
    static BASE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// A share of this thread's stack.
pub(crate) struct Stack {
    base: usize,
    size: usize,
    outermost: bool,
}

impl Stack {
    pub(crate) fn new(size: usize) -> Self {
        let outer = BASE.get();
        let base = outer.unwrap_or_else(position);
        BASE.set(Some(base));
        Self {
            base,
            size,
            outermost: outer.is_none(),
        }
    }

    /// Fails if the share is used up. Every recursion passes through here.
    pub(crate) fn check(&self) -> Result<()> {
        if self.base.abs_diff(position()) > self.size {
            return Err(Error::limit(
                "stack",
                self.size,
                "look for recursion that never ends",
            ));
        }
        Ok(())
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if self.outermost {
            BASE.set(None);
        }
    }
}

fn position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}
