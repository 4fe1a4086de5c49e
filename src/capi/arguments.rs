//! Checked reading of a C caller's pointers, and the making of handles.

use std::path::Path;

use ndarray::ArrayView2;
use safer_ffi::boxed::Box_;
use safer_ffi::layout::ReprC;
use safer_ffi::prelude::char_p;

use super::status::{CallResult, Failure, guard, mercer_status};
use crate::base::error::suggest;
use crate::base::limits::MAX_THREADS;
use crate::base::memory;

// build.rs tells cbindgen what these three are in C.

/// A `const char *`.
pub type Text<'a> = Option<char_p::Ref<'a>>;

/// A `T *` that is only written to.
pub type Out<'a, T> = Option<safer_ffi::prelude::Out<'a, T>>;

/// A `T *` that owns its handle. `Box_` is `repr_c::Box`, in a form from which `T` can be inferred.
pub type Owned<T> = Option<Box_<T>>;

/// An argument that may not be NULL.
pub fn required<T>(name: &str, argument: Option<T>) -> CallResult<T> {
    argument.ok_or_else(|| Failure::argument(format!("`{name}` is NULL")))
}

pub fn text<'a>(name: &str, argument: Text<'a>) -> CallResult<&'a str> {
    str::from_utf8(required(name, argument)?.to_bytes())
        .map_err(|error| Failure::argument(format!("`{name}` is not UTF-8: {error}")))
}

/// The argument `path`, which on Unix need not be UTF-8.
pub fn path(argument: Text<'_>) -> CallResult<&Path> {
    #[cfg(unix)]
    let path: &std::ffi::OsStr =
        std::os::unix::ffi::OsStrExt::from_bytes(required("path", argument)?.to_bytes());
    #[cfg(not(unix))]
    let path = text("path", argument)?;
    Ok(Path::new(path))
}

/// The argument `threads`, where 0 is every core.
pub fn threads(threads: usize) -> CallResult<Option<usize>> {
    if threads > MAX_THREADS {
        let message = format!("`threads` is {threads} but must be from 0 to {MAX_THREADS}");
        return Err(Failure::argument(message));
    }
    Ok((threads > 0).then_some(threads))
}

/// The one of `choices` that the argument names.
pub fn choice<T, const N: usize>(
    name: &str,
    argument: Text<'_>,
    choices: [(&str, T); N],
) -> CallResult<T> {
    let (wanted, known) = (text(name, argument)?, choices.each_ref().map(|choice| choice.0));
    let found = choices.into_iter().find(|choice| choice.0 == wanted).map(|choice| choice.1);
    found.ok_or_else(|| {
        Failure::argument(format!("unknown {name} `{wanted}`: {}", suggest(wanted, known)))
    })
}

/// Checks all that can be known of a pointer to `len` items, of which there is at least one.
pub fn check_pointer<T>(name: &str, first: *const T, len: usize) -> CallResult {
    let bytes = len.checked_mul(size_of::<T>()).and_then(|bytes| isize::try_from(bytes).ok());
    let fault = if first.is_null() {
        "is NULL".to_owned()
    } else if !first.is_aligned() {
        format!("is not aligned to {} bytes", align_of::<T>())
    } else if bytes.and_then(|bytes| first.addr().checked_add_signed(bytes)).is_none() {
        format!("cannot have {len} items, as they would not fit in memory")
    } else {
        return Ok(());
    };
    Err(Failure::argument(format!("`{name}` {fault}")))
}

/// The caller's array.
///
/// # Safety
/// Unless it is NULL, `first` points to `len` items that do not change during `'a`.
pub unsafe fn array<'a, T>(name: &str, first: *const T, len: usize) -> CallResult<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check_pointer(name, first, len)?;
    // SAFETY: the pointer and the size are checked, and the rest is the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(first, len) })
}

/// The caller's row-major matrix.
///
/// # Safety
/// As for an [`array`] of `rows * columns` items.
pub unsafe fn matrix<'a>(
    name: &str,
    first: *const f64,
    rows: usize,
    columns: usize,
) -> CallResult<ArrayView2<'a, f64>> {
    // SAFETY: the caller's promise.
    let items = unsafe { array(name, first, rows.saturating_mul(columns)) }?;
    ArrayView2::from_shape((rows, columns), items)
        .map_err(|_| Failure::argument(format!("`{name}` cannot be {rows} by {columns}")))
}

/// The body of a function that makes a handle.
pub fn create<T: ReprC>(
    out: Out<'_, Owned<T>>,
    make: impl FnOnce() -> CallResult<T>,
) -> mercer_status {
    guard(|| {
        let handle = required("out", out)?.write(None);
        *handle = Some(Box_::new(make()?));
        Ok(())
    })
}

/// The body of a function that frees a handle.
pub fn free<T: ReprC>(handle: Owned<T>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// The body of a function that gives one value.
pub fn give<T>(out: Out<'_, T>, value: impl FnOnce() -> CallResult<T>) -> mercer_status {
    guard(|| {
        required("out", out)?.write(value()?);
        Ok(())
    })
}

/// Copies of the `count` strings at `first`.
pub unsafe fn texts(name: &str, first: *const Text, count: usize) -> CallResult<Vec<String>> {
    // SAFETY: the caller has `count` strings.
    let all = unsafe { array(name, first, count) }?;
    let mut copies = memory::with_capacity(count)?;
    for (at, &one) in all.iter().enumerate() {
        copies.push(memory::string(text(&format!("{name}[{at}]"), one)?)?);
    }
    Ok(copies)
}
