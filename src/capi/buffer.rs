//! The caller's output buffers.

use std::mem::MaybeUninit;

use libc::c_char;

use super::arguments::{Out, check_pointer};
use super::status::{CallResult, Failure, MERCER_ERROR_BUFFER_TOO_SMALL};
use crate::base::memory;

/// The arguments `out`, `capacity` and perhaps `size`.
pub struct OutBuffer<'a, T> {
    name: &'static str,
    first: *mut T,
    capacity: usize,
    size: Out<'a, usize>,
}

impl<'a, T: Copy + Default> OutBuffer<'a, T> {
    /// # Safety
    /// Unless it is NULL, `first` has room for `capacity` items, which nothing else uses during `'a`.
    pub unsafe fn new(first: *mut T, capacity: usize, size: Out<'a, usize>) -> Self {
        Self { name: "out", first, capacity, size }
    }

    /// For a buffer that is not called `out`.
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Has `fill` write a result of `len` items, which start as zeros, unless the caller asks only
    /// for the size.
    pub fn fill(self, len: usize, fill: impl FnOnce(&mut [T]) -> CallResult) -> CallResult {
        if let Some(size) = self.size {
            size.write(len);
            if self.first.is_null() && self.capacity == 0 {
                return Ok(());
            }
        }
        if len == 0 {
            return fill(&mut []);
        }
        if len > self.capacity {
            let message =
                format!("`capacity` is {}, but the result has {len} items", self.capacity);
            return Err(Failure::Boundary(MERCER_ERROR_BUFFER_TOO_SMALL, message));
        }
        check_pointer(self.name, self.first, self.capacity)?;
        // SAFETY: `new`'s caller promised room for `capacity` items, and they are set before use.
        fill(unsafe {
            let items = std::slice::from_raw_parts_mut(self.first.cast(), len);
            items.fill(MaybeUninit::new(T::default()));
            std::slice::from_raw_parts_mut(self.first, len)
        })
    }

    pub fn write(
        self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> CallResult {
        let items = items.into_iter();
        self.fill(items.len(), |out| {
            out.iter_mut().zip(items).for_each(|(out, item)| *out = item);
            Ok(())
        })
    }

    pub fn copy(self, items: &[T]) -> CallResult {
        self.write(items.iter().copied())
    }
}

impl OutBuffer<'_, c_char> {
    /// Writes each text and its NUL.
    pub fn write_texts(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> CallResult {
        let mut list = Vec::new();
        for text in texts {
            memory::append(&mut list, text.as_ref().replace('\0', "\u{fffd}").as_bytes())?;
            memory::push(&mut list, 0)?;
        }
        if list.is_empty() && !self.first.is_null() && self.capacity > 0 {
            // SAFETY: `new`'s caller promised room for at least this one item.
            unsafe { self.first.write(0) };
        }
        self.write(list.into_iter().map(|byte| byte as c_char))
    }
}
