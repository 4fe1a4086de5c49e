//! How much memory the system will give.
//!
//! There are two kinds of limit. A cap on address space refuses an allocation, which ends the process
//! unless that was a checked one. A container's limit refuses nothing, and kills once the pages are touched.

use std::cell::Cell;

#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod linux;

use linux::address_space;
pub use linux::{cache_limit, prefer_huge_pages};

/// Checked allocations leave this much under a cap, for the small ones that cannot be checked.
const HEADROOM: usize = 4 << 20;

/// A thread looks at the cap again once it has asked for this much.
const UNCHECKED: usize = 64 << 10;

/// The address space that a thread may reserve: its stack, and while it makes one, twice glibc's arena.
const THREAD: usize = 160 << 20;

/// Whether `bytes` more would leave the [`HEADROOM`].
pub fn has_room(bytes: usize) -> bool {
    thread_local!(static ASKED: Cell<usize> = const { Cell::new(0) });
    let asked = ASKED.get().saturating_add(bytes);
    ASKED.set(if asked < UNCHECKED { asked } else { 0 });
    asked < UNCHECKED || address_space() >= bytes.saturating_add(HEADROOM)
}

/// The threads that a call has room for, with its own.
pub fn most_threads() -> usize {
    1 + address_space() / THREAD
}
