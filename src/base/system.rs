//! How much memory the system will give.
//!
//! There are two kinds of limit. A cap on address space refuses an allocation, which ends the process
//! unless that was a checked one. A container's limit refuses nothing, and kills once the pages are touched.

use std::cell::Cell;
use std::io::Read;

use rustix::process::{Resource, getrlimit};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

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

/// The bytes that the process may still map.
fn address_space() -> usize {
    // Each cap, and the field of `statm` that counts its pages.
    let spare = [(Resource::As, 0), (Resource::Data, 5)].map(|(resource, field)| {
        let (cap, mut text) = (getrlimit(resource).current?, [0; 256]);
        let len = std::fs::File::open("/proc/self/statm").ok()?.read(&mut text).ok()?;
        let pages: usize =
            str::from_utf8(&text[..len]).ok()?.split(' ').nth(field)?.parse().ok()?;
        Some(usize::try_from(cap).ok()?.saturating_sub(pages * rustix::param::page_size()))
    });
    spare.into_iter().flatten().min().unwrap_or(usize::MAX)
}

/// The most bytes that caches may take in this container, if it is one.
pub fn cache_limit() -> usize {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(memory);
    // Where there is no limit, the machine's own memory is given as one. Without `/proc`, that is 0.
    let limits = (system.total_memory() > 0).then(|| system.cgroup_limits()).flatten();
    let limits = limits.filter(|limits| limits.total_memory < system.total_memory());
    limits.map_or(usize::MAX, |limits| cache_within(limits.total_memory, limits.rss))
}

/// At most half of what a `limit` leaves beside what is `used`. It is a power of two, so that it and a
/// fit's bits seldom differ from run to run.
fn cache_within(limit: u64, used: u64) -> usize {
    let half = usize::try_from(limit.saturating_sub(used) / 2).unwrap_or(usize::MAX);
    half.checked_ilog2().map_or(0, |bits| 1 << bits)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cache_leaves_half_of_a_container_free() {
        let megabytes = |limit: u64, used: u64| super::cache_within(limit << 20, used << 20) >> 20;
        assert_eq!([megabytes(1024, 100), megabytes(4096, 0), megabytes(64, 70)], [256, 2048, 0]);
    }
}
