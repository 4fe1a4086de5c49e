//! Kernels, and the rules that make new ones from old. A kernel never changes.

use libc::{c_char, size_t};
use safer_ffi::derive_ReprC;

use super::arguments::{Out, Owned, Text, array, create, free, give, matrix, required, text};
use super::buffer::OutBuffer;
use super::data::mercer_data;
use super::status::{guard, mercer_status};
use crate::Kernel;

#[derive_ReprC]
#[repr(opaque)]
pub struct mercer_kernel {
    pub(super) kernel: Kernel,
}

/// Reads a name, such as "linear" or "precomputed", or an expression, such as
/// "0.7*rbf(gamma=2) + polynomial(degree=2)". A parameter left out comes from the fit's options.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_parse(
    expression: Text,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(text("expression", expression)?.parse::<Kernel>()?.into()))
}

/// exp(-gamma |x - z|^2)
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_rbf(gamma: f64, out: Out<Owned<mercer_kernel>>) -> mercer_status {
    create(out, || Ok(Kernel::rbf(gamma)?.into()))
}

/// exp(-gamma |x - z|), in the 1-norm. For the 2-norm, parse "laplacian(norm=2)".
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_laplacian(
    gamma: f64,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(Kernel::laplacian(gamma)?.into()))
}

/// (gamma x.z + coef0)^degree
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_polynomial(
    gamma: f64,
    degree: u32,
    coef0: f64,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(Kernel::polynomial(gamma, degree, coef0)?.into()))
}

/// tanh(gamma x.z + coef0)
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_sigmoid(
    gamma: f64,
    coef0: f64,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(Kernel::sigmoid(gamma, coef0)?.into()))
}

/// The constant `value`, which is not negative.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_constant(
    value: f64,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(Kernel::constant(value)?.into()))
}

/// x'Bz, for a symmetric positive semidefinite matrix B of `columns` by `columns`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_quadratic(
    b: *const f64,
    columns: size_t,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    // SAFETY: the caller's matrix has this shape.
    create(out, || Ok(Kernel::quadratic(unsafe { matrix("b", b, columns, columns) }?)?.into()))
}

/// k(x, z) + other(x, z)
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_plus(
    kernel: Option<&mercer_kernel>,
    other: Option<&mercer_kernel>,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || {
        Ok(required("kernel", kernel)?.kernel.plus(&required("other", other)?.kernel)?.into())
    })
}

/// k(x, z) other(x, z)
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_times(
    kernel: Option<&mercer_kernel>,
    other: Option<&mercer_kernel>,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || {
        Ok(required("kernel", kernel)?.kernel.times(&required("other", other)?.kernel)?.into())
    })
}

/// factor k(x, z), for a factor that is not negative.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_scaled(
    kernel: Option<&mercer_kernel>,
    factor: f64,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(required("kernel", kernel)?.kernel.scaled(factor)?.into()))
}

/// k(x, z) / sqrt(k(x, x) k(z, z))
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_normalized(
    kernel: Option<&mercer_kernel>,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || Ok(required("kernel", kernel)?.kernel.normalized()?.into()))
}

/// k on these columns alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_on_columns(
    kernel: Option<&mercer_kernel>,
    columns: *const size_t,
    count: size_t,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller has `count` columns.
        let columns = unsafe { array("columns", columns, count) }?;
        Ok(required("kernel", kernel)?.kernel.on_columns(columns)?.into())
    })
}

/// k(Ax, Az), for a matrix A with a row for each new feature and the data's `columns`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_on_matrix(
    kernel: Option<&mercer_kernel>,
    a: *const f64,
    rows: size_t,
    columns: size_t,
    out: Out<Owned<mercer_kernel>>,
) -> mercer_status {
    create(out, || {
        // SAFETY: the caller's matrix has this shape.
        let a = unsafe { matrix("a", a, rows, columns) }?;
        Ok(required("kernel", kernel)?.kernel.on_matrix(a)?.into())
    })
}

/// The kernel as an expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_expression(
    kernel: Option<&mercer_kernel>,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts([required("kernel", kernel)?.kernel.to_string()]))
}

/// Whether the kernel is known to be universal: able to approximate any continuous function.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_is_universal(
    kernel: Option<&mercer_kernel>,
    out: Out<bool>,
) -> mercer_status {
    give(out, || Ok(required("kernel", kernel)?.kernel.is_universal()))
}

/// The kernel's values, with a row for each row of `left` and a column for each of `right`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_kernel_gram(
    kernel: Option<&mercer_kernel>,
    left: Option<&mercer_data>,
    right: Option<&mercer_data>,
    out: *mut f64,
    capacity: size_t,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, None) };
    guard(|| {
        let kernel = &required("kernel", kernel)?.kernel;
        let (left, right) = (&required("left", left)?.data, &required("right", right)?.data);
        out.fill(left.rows().saturating_mul(right.rows()), |out| {
            out.iter_mut().zip(&kernel.gram(left, right)?).for_each(|(out, &value)| *out = value);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mercer_kernel_free(kernel: Owned<mercer_kernel>) {
    free(kernel);
}

impl From<Kernel> for mercer_kernel {
    fn from(kernel: Kernel) -> Self {
        Self { kernel }
    }
}
