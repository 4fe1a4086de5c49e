//! What stands in for `linux.rs` on other systems. They cap no address space, and refuse memory that they lack.

pub fn prefer_huge_pages<T>(_: &mut [T]) {}

pub fn address_space() -> usize {
    usize::MAX
}

pub fn cache_limit() -> usize {
    usize::MAX
}
