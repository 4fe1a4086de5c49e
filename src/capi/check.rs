//! Mercer's condition, tried on a sample: a valid kernel's Gram matrices are all symmetric and positive
//! semidefinite. A sample can prove a kernel invalid, but not valid everywhere.

use libc::{c_char, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{self, Out, Owned, Text, create, free, give, required};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::kernel::mercer_kernel;
use super::status::{guard, mercer_status};
use crate::MercerCheck;

#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_check {
    check: MercerCheck,
}

/// Checks a kernel on up to 300 rows of `data`, always the same ones.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_check(
    kernel: Option<&mercer_kernel>,
    data: Option<&mercer_data>,
    out: Out<Owned<mercer_check>>,
) -> mercer_status {
    create(out, || {
        Ok(mercer_check {
            check: required("kernel", kernel)?.kernel.check(&required("data", data)?.data)?,
        })
    })
}

/// The finding, as a sentence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_check_verdict(
    check: Option<&mercer_check>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts([required("check", check)?.check.to_string()]))
}

/// One `field`: "valid" (1 or 0), "rows" (in the sample), "asymmetry" (the largest difference of
/// k(x, z) from k(z, x)), "smallest_eigenvalue" or "largest_eigenvalue".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_check_report(
    check: Option<&mercer_check>,
    field: Text,
    out: Out<f64>,
) -> mercer_status {
    give(out, || {
        let check = &required("check", check)?.check;
        let fields = [
            ("valid", f64::from(check.is_valid())),
            ("rows", check.rows as f64),
            ("asymmetry", check.asymmetry),
            ("smallest_eigenvalue", check.smallest_eigenvalue),
            ("largest_eigenvalue", check.largest_eigenvalue),
        ];
        arguments::choice("field", field, fields)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_check_free(check: Owned<mercer_check>) {
    free(check);
}
