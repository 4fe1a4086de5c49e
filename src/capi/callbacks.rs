//! Kernels that call the caller's functions. A fit caches their values, and prediction asks only for
//! those with support vectors. Rows arrive dense and scaled.
//!
//! A callback writes `out` and returns 0. Returning `MERCER_ERROR_CANCELLED` cancels the call that it
//! serves, and anything else fails that call with `MERCER_ERROR_CALLBACK`.
//!
//! `flags` is 0 or `MERCER_THREAD_SAFE`. Unless it is NULL, `release(user)` is called exactly once:
//! by the free of the last handle that uses the kernel, or at once if the kernel cannot be made.

use libc::{c_void, size_t};

use super::arguments::{Out, Owned, create, required};
use super::kernel::mercer_kernel;
use super::status::{CallResult, Failure, MERCER_ERROR_CANCELLED, mercer_status};
use crate::{Error, Kernel, Result, Threading};

/// Several threads may run the callback at once. Otherwise only the thread that called Mercer does.
pub const MERCER_THREAD_SAFE: u32 = 1;

pub type mercer_release_fn = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// Sets `out[i * right_rows + j]` to k(row i of `left`, row j of `right`).
pub type mercer_rows_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        left: *const f64,
        left_rows: size_t,
        right: *const f64,
        right_rows: size_t,
        columns: size_t,
        out: *mut f64,
    ) -> i32,
>;

/// Sets `out[i * right_count + j]` to k(object `left[i]`, object `right[j]`).
pub type mercer_objects_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        left: *const size_t,
        left_count: size_t,
        right: *const size_t,
        right_count: size_t,
        out: *mut f64,
    ) -> i32,
>;

/// Sets `*out` to k(x, z).
pub type mercer_row_pair_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        x: *const f64,
        z: *const f64,
        columns: size_t,
        out: *mut f64,
    ) -> i32,
>;

/// Sets `*out` to k(object i, object j).
pub type mercer_object_pair_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, i: size_t, j: size_t, out: *mut f64) -> i32>;

/// Sets `out` to the `width` features of x.
pub type mercer_features_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        x: *const f64,
        columns: size_t,
        out: *mut f64,
        width: size_t,
    ) -> i32,
>;

/// A kernel over rows, a block at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_over_rows(
    callback: mercer_rows_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let callback = required("callback", callback)?;
        let kernel = Kernel::over_rows(threading(flags)?, move |left, right, mut out| {
            let (x, z, out) = (left.as_ptr(), right.as_ptr(), out.as_mut_ptr());
            // SAFETY: the three blocks are contiguous and row-major, with these shapes.
            user.call(|user| unsafe {
                callback(user, x, left.nrows(), z, right.nrows(), left.ncols(), out)
            })
        });
        Ok(kernel.into())
    })
}

/// A kernel over the caller's objects, a block at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_over_objects(
    callback: mercer_objects_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let callback = required("callback", callback)?;
        let kernel = Kernel::over_objects(threading(flags)?, move |left, right, mut out| {
            // SAFETY: `out` is contiguous and row-major, with a value for each pair.
            user.call(|user| unsafe {
                callback(
                    user,
                    left.as_ptr(),
                    left.len(),
                    right.as_ptr(),
                    right.len(),
                    out.as_mut_ptr(),
                )
            })
        });
        Ok(kernel.into())
    })
}

/// A kernel over rows, a pair at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_over_row_pairs(
    callback: mercer_row_pair_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let callback = required("callback", callback)?;
        let kernel = Kernel::over_row_pairs(threading(flags)?, move |x, z| {
            // SAFETY: the rows are equally long.
            user.value(|user, out| unsafe { callback(user, x.as_ptr(), z.as_ptr(), x.len(), out) })
        });
        Ok(kernel.into())
    })
}

/// A kernel over the caller's objects, a pair at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_over_object_pairs(
    callback: mercer_object_pair_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let callback = required("callback", callback)?;
        let kernel = Kernel::over_object_pairs(threading(flags)?, move |i, j| {
            // SAFETY: `out` has room for one value.
            user.value(|user, out| unsafe { callback(user, i, j, out) })
        });
        Ok(kernel.into())
    })
}

/// f(x) f(z), where the callback gives f as a single feature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_outer(
    callback: mercer_features_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let callback = required("callback", callback)?;
        let kernel = Kernel::outer(threading(flags)?, move |x| {
            // SAFETY: `out` has room for one value.
            user.value(|user, out| unsafe { callback(user, x.as_ptr(), x.len(), out, 1) })
        });
        Ok(kernel.into())
    })
}

/// k(phi(x), phi(z)), where the callback gives the `width` features phi.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_on_features(
    kernel: Option<&mercer_kernel>,
    width: size_t,
    callback: mercer_features_fn,
    user: *mut c_void,
    release: mercer_release_fn,
    flags: u32,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    let user = UserPointer { pointer: user, release };
    create(out, || {
        let (kernel, callback) =
            (&required("kernel", kernel)?.kernel, required("callback", callback)?);
        let kernel = kernel.on_features(threading(flags)?, width, move |x, phi| {
            // SAFETY: both pointers come with their lengths.
            user.call(|user| unsafe {
                callback(user, x.as_ptr(), x.len(), phi.as_mut_ptr(), phi.len())
            })
        });
        Ok(kernel?.into())
    })
}

fn threading(flags: u32) -> CallResult<Threading> {
    match flags {
        0 => Ok(Threading::CallingThread),
        MERCER_THREAD_SAFE => Ok(Threading::Any),
        _ => Err(Failure::argument(format!(
            "`flags` is {flags} but must be 0 or MERCER_THREAD_SAFE"
        ))),
    }
}

/// A callback's `user` pointer, which is released when the last kernel that uses it goes.
struct UserPointer {
    pointer: *mut c_void,
    release: mercer_release_fn,
}

// SAFETY: only the callback and `release` follow the pointer, on the threads that their owner allows.
unsafe impl Send for UserPointer {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserPointer {}

impl UserPointer {
    fn call(&self, callback: impl FnOnce(*mut c_void) -> i32) -> Result<()> {
        match callback(self.pointer) {
            0 => Ok(()),
            MERCER_ERROR_CANCELLED => Err(Error::Cancelled),
            code => Err(Error::CallbackCode(code)),
        }
    }

    fn value(&self, callback: impl FnOnce(*mut c_void, *mut f64) -> i32) -> Result<f64> {
        // A callback that forgets to write its value then gets an error.
        let mut value = f64::NAN;
        self.call(|user| callback(user, &raw mut value))?;
        Ok(value)
    }
}

impl Drop for UserPointer {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the caller gave the two together, and the pointer is not used again.
            unsafe { release(self.pointer) }
        }
    }
}
