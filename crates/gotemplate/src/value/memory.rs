//! Accounts for the memory of this thread's values, and frees them whatever their shape.
//!
//! The constructors count, not their callers, so that no function can allocate past the budget by oversight.

use std::any::Any;
use std::cell::{Cell, RefCell};

/// How deep dropping recurses before it queues what is left.
const MAX_DROP_DEPTH: u32 = 64;
const CACHE_BYTES: usize = 1 << 20;

thread_local! {
    static ACQUIRED: Cell<u64> = const { Cell::new(0) };
    static RELEASED: Cell<u64> = const { Cell::new(0) };
    static DROP_DEPTH: Cell<u32> = const { Cell::new(0) };
    static HAS_QUEUED: Cell<bool> = const { Cell::new(false) };
    static QUEUED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(crate) fn acquire(bytes: usize) {
    ACQUIRED.set(ACQUIRED.get() + bytes as u64);
}

#[inline]
pub(crate) fn release(bytes: usize) {
    RELEASED.set(RELEASED.get() + bytes as u64);
}

/// A list or map that outgrows the processor's caches is twice the work to fill and to free.
#[inline]
pub(super) fn acquire_container(bytes: usize) {
    acquire(bytes);
    if bytes > CACHE_BYTES {
        touch(bytes);
    }
}

/// Counts as work like making so many bytes, but holds none.
pub(super) fn touch(bytes: usize) {
    acquire(bytes);
    release(bytes);
}

/// Bytes that this thread has ever acquired and released.
#[inline]
pub(crate) fn totals() -> (u64, u64) {
    (ACQUIRED.get(), RELEASED.get())
}

/// Drops the children of a container with bounded recursion.
pub(super) fn drop_children(children: impl Any) {
    let depth = DROP_DEPTH.get();
    if depth >= MAX_DROP_DEPTH {
        QUEUED.with_borrow_mut(|queued| queued.push(Box::new(children)));
        HAS_QUEUED.set(true);
        return;
    }
    DROP_DEPTH.set(depth + 1);
    drop(children);
    if depth == 0 && HAS_QUEUED.get() {
        while let Some(queued) = QUEUED.with_borrow_mut(Vec::pop) {
            drop(queued);
        }
        QUEUED.take();
        HAS_QUEUED.set(false);
    }
    DROP_DEPTH.set(depth);
}
