//! A module's allocator.
//!
//! An instance lives for one call, and most calls allocate a few kilobytes. Those are handed out in
//! order from a fixed arena, which takes no bookkeeping and spares the host from growing the memory.
//! What does not fit goes to Rust's own allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SIZE: usize = 64 << 10;

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: Arena = Arena::new();

struct Arena {
    /// How many of the bytes have been handed out.
    used: AtomicUsize,
    bytes: UnsafeCell<MaybeUninit<[u8; SIZE]>>,
}

// SAFETY: `bytes` is reached only through blocks, which `used` keeps apart.
unsafe impl Sync for Arena {}

impl Arena {
    const fn new() -> Self {
        Self {
            used: AtomicUsize::new(0),
            bytes: UnsafeCell::new(MaybeUninit::zeroed()),
        }
    }

    fn start(&self) -> *mut u8 {
        self.bytes.get().cast()
    }

    /// Where a block starts, if it is in the arena.
    fn offset(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.start().addr())).filter(|offset| *offset < SIZE)
    }

    /// Moves the end of what is used, if it is at `from` and `to` fits.
    fn move_end(&self, from: usize, to: usize) -> bool {
        to <= SIZE && (self.used.compare_exchange(from, to, SeqCst, SeqCst)).is_ok()
    }
}

// SAFETY: a block is aligned and lies within the arena, past every block that is still in use; or
// else it is `System`'s, and goes back there. No sum overflows, as a size is at most `isize::MAX`.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let used = self.used.load(SeqCst);
        let offset = used + (self.start().addr() + used).wrapping_neg() % layout.align();
        if self.move_end(used, offset.saturating_add(layout.size())) {
            return self.start().wrapping_add(offset);
        }
        // SAFETY: the caller's promises are those that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset(block) {
            // Only the last block can be taken back.
            Some(offset) => _ = self.move_end(offset + layout.size(), offset),
            // SAFETY: it came from `System`, with this layout.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(offset) = self.offset(block) else {
            // SAFETY: it came from `System`, with this layout.
            return unsafe { System.realloc(block, layout, size) };
        };
        if self.move_end(offset + layout.size(), offset + size) || size <= layout.size() {
            return block;
        }
        // SAFETY: the caller promises that `size` makes a layout, and the new block is the larger.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size());
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_bytes_as_they_grow_shrink_and_leave_the_arena() {
        let arena = Box::new(Arena::new());
        let mut blocks: Vec<(*mut u8, Layout, u8)> = Vec::new();
        for step in 0..2000_usize {
            let (size, mark) = (1 + step * 37 % 500, step as u8);
            // SAFETY: each block is used within its layout, and not after it is given back.
            unsafe {
                let (block, layout) = match blocks.pop_if(|_| step % 3 == 0) {
                    Some((block, old, old_mark)) => {
                        let block = arena.realloc(block, old, size);
                        assert_eq!(*block.add(old.size().min(size) - 1), old_mark);
                        (block, Layout::from_size_align(size, old.align()).unwrap())
                    }
                    None => {
                        let layout = Layout::from_size_align(size, 1 << (step % 7)).unwrap();
                        (arena.alloc(layout), layout)
                    }
                };
                assert!(block.addr().is_multiple_of(layout.align()));
                block.write_bytes(mark, size);
                blocks.push((block, layout, mark));
                if step % 5 == 0 {
                    let (block, layout, _) = blocks.swap_remove(step % blocks.len());
                    arena.dealloc(block, layout);
                }
            }
        }
        let inside = blocks.iter().filter(|it| arena.offset(it.0).is_some());
        assert!((1..blocks.len()).contains(&inside.count()));
        for (block, layout, mark) in blocks {
            // SAFETY: the block is live, and was filled.
            let bytes = unsafe { std::slice::from_raw_parts(block, layout.size()) };
            assert!(bytes.iter().all(|byte| *byte == mark));
        }
    }
}
