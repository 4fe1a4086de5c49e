//! What only Linux tells or does: its caps on memory, its containers, and its huge pages.

use std::io::Read;

use rustix::mm::{Advice, madvise};
use rustix::process::{Resource, getrlimit};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The size of a huge page.
const HUGE_PAGE: usize = 2 << 20;

/// Asks for huge pages where they fit in `room`. Faulting in small ones is a third of a linear fit.
#[allow(unsafe_code)]
pub fn prefer_huge_pages<T>(room: &mut [T]) {
    let (start, bytes) = (room.as_mut_ptr().cast::<u8>(), size_of_val(room));
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let len = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        let (start, advice) = (start.wrapping_add(skipped), Advice::LinuxHugepage);
        // SAFETY: the range lies within `room`, and this advice changes no contents. It may be declined.
        let _ = unsafe { madvise(start.cast(), len, advice) };
    }
}

/// The bytes that the process may still map.
pub fn address_space() -> usize {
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
