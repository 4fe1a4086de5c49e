//! Mercer's C API: support vector machines and other kernel machines.
//!
//! These rules hold for every function, unless its own comment says otherwise.
//!
//! - Errors. A call returns `MERCER_OK` or an error, which `mercer_last_error` puts in words. None
//!   prints, aborts or unwinds.
//! - Handles. A function whose last argument is a `mercer_x **` makes a handle, or sets it to NULL
//!   and fails. Pass each to `mercer_x_free` once, in any order; freeing NULL does nothing.
//! - Inputs are copied, and may be freed on return. NULL is an error, but for an empty array. Text
//!   is UTF-8, matrices are row-major, and positions count from 0.
//! - Outputs go to the caller's buffer `out`, which has room for `capacity` items and overlaps no
//!   input. Where there is also a `size`, it gets the number of items that the whole result has, and
//!   may be NULL. To learn only that, pass NULL and 0 as `out` and `capacity`.
//! - Text comes as a list: each item with its NUL, one after another, and `size` counts those bytes.
//!   A list of one item is therefore a C string. An empty list has size 0, and reads as "".
//! - Threads. Any number may use a handle through `const` pointers at once; otherwise one at a time.
//!   The threads that a call starts end before it returns, so it is safe to fork between calls.
//! - Callbacks get their `user` pointer first, and must return: never throw or longjmp out of one.

#![allow(unsafe_code, non_camel_case_types)]

mod arguments;
mod buffer;
mod calibration;
mod callbacks;
mod check;
mod compress;
mod data;
mod dense;
mod fit;
mod importance;
mod kernel;
mod libsvm;
mod model;
mod options;
mod panics;
mod predict;
mod report;
mod sparse;
mod status;
mod strings;
mod table;
mod theory;
mod tuning;
mod validation;

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_header_is_current() {
        let generated = include_str!(concat!(env!("OUT_DIR"), "/mercer.h"));
        let committed = include_str!("../../include/mercer.h");
        assert!(generated == committed, "include/mercer.h is stale: run `make header`");
    }
}
