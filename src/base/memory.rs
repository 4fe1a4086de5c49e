//! Large allocations, which fail with an error instead of aborting the host.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use ndarray::{Array2, ArrayView2};

use crate::base::system;
use crate::{Error, Result};

/// An empty vector with room for `capacity` items.
#[inline(never)]
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    allocate::<T, _, _>(capacity, || items.try_reserve_exact(capacity))?;
    system::prefer_huge_pages(items.spare_capacity_mut());
    Ok(items)
}

/// Makes room for `additional` more items, growing geometrically.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    if items.capacity() - items.len() >= additional {
        return Ok(());
    }
    grow(items, additional)
}

#[cold]
#[inline(never)]
fn grow<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    let wanted = items.len().saturating_add(additional).max(2 * items.capacity());
    allocate::<T, _, _>(wanted, || items.try_reserve(additional))
}

/// Adds `more` to the end of `items`.
pub fn append<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<()> {
    reserve(items, more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

/// Adds `item` to the end of `items`.
#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1)?;
    items.push(item);
    Ok(())
}

/// The `items` in a vector.
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items = items.into_iter();
    let (mut all, mut outcome) = (with_capacity(items.size_hint().0)?, Ok(()));
    // A loop over one of ndarray's iterators can compile to a test of a field that is absent, which
    // valgrind would report in the host. Their own `for_each` does not.
    items.for_each(|item| {
        if all.len() < all.capacity() {
            all.push(item);
        } else if outcome.is_ok() {
            outcome = push(&mut all, item);
        }
    });
    outcome.map(|()| all)
}

/// A copy of `items`.
pub fn copied<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = with_capacity(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// The `parts`, one after another.
pub fn concat<'a, T: Copy + 'a>(parts: impl IntoIterator<Item = &'a Vec<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    parts.into_iter().try_for_each(|part| append(&mut all, part))?;
    Ok(all)
}

/// A copy of `text`.
pub fn string(text: &str) -> Result<String> {
    let mut copy = String::new();
    allocate::<u8, _, _>(text.len(), || copy.try_reserve_exact(text.len()))?;
    copy.push_str(text);
    Ok(copy)
}

/// Makes room for so many entries in an empty `map`.
pub fn reserve_entries<K: Eq + Hash, V>(map: &mut HashMap<K, V>, count: usize) -> Result<()> {
    allocate::<(K, V), _, _>(3 * count, || map.try_reserve(count))
}

/// Makes room for one more entry.
pub fn reserve_entry<K: Eq + Hash, V>(map: &mut HashMap<K, V>) -> Result<()> {
    if map.len() < map.capacity() {
        return Ok(());
    }
    allocate::<(K, V), _, _>(3 * map.len(), || map.try_reserve(1))
}

/// A vector of `len` copies of `value`.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = with_capacity(len)?;
    items.resize(len, value);
    Ok(items)
}

/// All of `items`, or the first failure among them.
pub fn try_collect<T, E: From<Error>>(
    items: impl Iterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    let mut all = with_capacity(items.size_hint().0)?;
    for item in items {
        push(&mut all, item?)?;
    }
    Ok(all)
}

/// A row-major matrix of zeros.
pub fn zeros<T: Clone + Default>(rows: usize, columns: usize) -> Result<Array2<T>> {
    let len = rows.saturating_mul(columns);
    Array2::from_shape_vec((rows, columns), filled(T::default(), len)?)
        .map_err(|_| out_of_memory::<T>(len))
}

/// A row-major copy of `matrix`.
pub fn copied_matrix<T: Clone + Default>(matrix: ArrayView2<'_, T>) -> Result<Array2<T>> {
    let mut copy = zeros(matrix.nrows(), matrix.ncols())?;
    copy.assign(&matrix);
    Ok(copy)
}

/// Fails unless there is room for `len` items, which a library that cannot report a refusal is about to take.
pub fn expect<T>(len: usize) -> Result<()> {
    with_capacity::<T>(len).map(|room| drop(std::hint::black_box(room)))
}

/// Makes an `attempt` to allocate `len` items, if the system has room to spare beyond them.
fn allocate<T, R, E>(len: usize, attempt: impl FnOnce() -> Result<R, E>) -> Result<R> {
    let has_room = system::has_room(len.saturating_mul(size_of::<T>()));
    has_room.then(attempt).and_then(Result::ok).ok_or_else(|| out_of_memory::<T>(len))
}

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Numbers that start as zeros on a cache line. A large buffer takes memory only as it is touched.
pub struct Buffer<T>(Backing<T>);

enum Backing<T> {
    Heap { items: Vec<T>, start: usize },
    Mapped(MmapMut),
}

const CACHE_LINE: usize = 64;

/// A buffer of this many bytes is mapped, so that its pages are zeroed only as they are touched.
const MAPPED: usize = 2 << 20;

impl<T: Pod> Buffer<T> {
    /// Allocates `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes >= MAPPED {
            let mut map = allocate::<T, _, _>(len, || MmapMut::map_anon(bytes))?;
            system::prefer_huge_pages(&mut map);
            return Ok(Self(Backing::Mapped(map)));
        }
        let mut items = filled(T::zeroed(), len + CACHE_LINE / size_of::<T>())?;
        let start = items.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        items.truncate(start + len);
        Ok(Self(Backing::Heap { items, start }))
    }

    /// Makes the buffer at least `len` long. Its contents are then unspecified.
    pub fn grow_to(&mut self, len: usize) -> Result<()> {
        if self.len() < len {
            *self = Self::zeroed(len)?;
        }
        Ok(())
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(Backing::Heap { items: Vec::new(), start: 0 })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Backing::Heap { items, start } => &items[*start..],
            Backing::Mapped(map) => bytemuck::cast_slice(map),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Backing::Heap { items, start } => &mut items[*start..],
            Backing::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
