//! One row's decision values, straight from the caller's nodes.
//!
//! The caller may edit a model between any two calls, so nothing can be packed ahead. Instead the row
//! is spread over a table by index, and each support vector is then one pass with no branch to guess.

use std::f64::consts::LOG2_E;

use mercer::Result;
use mercer::internal::libsvm::{Formula, KernelType};
use mercer::internal::simd::{self, Vector};
use mercer::internal::{memory, pairs};
use ndarray::aview1;
use pulp::{Simd, WithSimd};

use super::model::View;
use super::{Node, missing, rows};
use crate::console;

/// Up to this `γ‖x‖²`, expanding a distance costs the kernel's value less than 1e-10 of itself.
const LARGEST_EXPANDED_SIZE: f64 = 1e5;

/// `exp` of less than this is 0.
const UNDERFLOW: f64 = -746.0;

impl View<'_> {
    pub unsafe fn decision_values(&self, row: &[Node]) -> Result<Vec<f64>> {
        if self.vectors.iter().any(|vector| vector.is_null()) {
            return Err(missing("a support vector"));
        }
        // SAFETY: each of `vectors` is a row.
        let kernel = unsafe { kernel_values(self.kernel, self.vectors, row) }?;
        let dot = |column: usize, span: std::ops::Range<usize>| {
            aview1(&self.coefficients[column][span.clone()]).dot(&aview1(&kernel[span]))
        };
        let mut values = memory::collect(self.rho.iter().map(|rho| -rho))?;
        if self.machine.is_classifier() {
            let mut starts = vec![0];
            self.counts.iter().for_each(|&n| starts.push(starts[starts.len() - 1] + n as usize));
            let span = |class: usize| starts[class]..starts[class + 1];
            for (value, (first, second)) in values.iter_mut().zip(pairs(self.counts.len())) {
                *value += dot(second - 1, span(first)) + dot(first, span(second));
            }
        } else {
            values[0] += dot(0, 0..kernel.len());
        }
        // Clients use a label without checking it, so one is chosen even then, as in LIBSVM.
        if values.iter().any(|value| value.is_nan()) {
            console::warn("a decision value is not a number, so the prediction means nothing");
        }
        Ok(values)
    }
}

unsafe fn kernel_values(kernel: Formula, vectors: &[*mut Node], row: &[Node]) -> Result<Vec<f64>> {
    if kernel.kind == KernelType::Precomputed {
        // SAFETY: a support vector has at least the node that ends it.
        let serials = vectors.iter().map(|&vector| rows::serial(&[unsafe { *vector }]));
        return memory::try_collect(serials.map(|serial| rows::kernel_value(row, serial?)));
    }
    let Some(sorted) = rows::sparse(&[row], 0)? else {
        // SAFETY: each of `vectors` is a row, and so is each of the copies.
        unsafe {
            let mut all = rows::rows(vectors)?;
            memory::push(&mut all, row)?;
            let mut copies = rows::renumbered(&all)?;
            let firsts = memory::collect(copies.iter_mut().map(Vec::as_mut_ptr))?;
            let (vectors, row) = firsts.split_at(vectors.len());
            return kernel_values(kernel, vectors, rows::row(row[0])?);
        }
    };
    let (indices, values) = sorted.row(0);
    // Clearing a table that is far larger than the model would cost more than it saves. One that is too
    // short for the support vectors costs them a mispredicted branch.
    let is_affordable = sorted.width() <= 4096 + 256 * vectors.len();
    let len = if is_affordable { sorted.width().max(vectors.len()) } else { 0 };
    let mut doubles = memory::filled(0.0, len)?;
    for (&index, value) in indices.iter().zip(values).filter(|_| is_affordable) {
        doubles[index as usize] = 2.0 * value;
    }
    // SAFETY: each of `vectors` is a row.
    unsafe { Query { kernel, indices, values, doubles: &doubles }.against(vectors) }
}

/// The row to score, by rising index.
struct Query<'a> {
    kernel: Formula,
    indices: &'a [u32],
    values: &'a [f64],
    /// Twice its value at each index, or nothing.
    doubles: &'a [f64],
}

impl Query<'_> {
    /// The kernel's value with each of `vectors`.
    unsafe fn against(&self, vectors: &[*mut Node]) -> Result<Vec<f64>> {
        let Formula { kind, degree, gamma, coef0 } = self.kernel;
        let norm: f64 = self.values.iter().map(|x| x * x).sum();
        let mut values = memory::with_capacity(simd::padded(vectors.len()))?;
        let vectors = vectors.iter().map(|&vector| vector.cast_const());
        // SAFETY: each of `vectors` is a row.
        unsafe {
            match kind {
                KernelType::Rbf if gamma * norm <= LARGEST_EXPANDED_SIZE => values
                    .extend(vectors.map(|vector| norm + self.sum(vector, |z, two| z * (z - two)))),
                KernelType::Rbf => {
                    let mut rest = memory::filled(0.0, self.values.len())?;
                    values.extend(vectors.map(|vector| self.distance(vector, &mut rest)));
                }
                _ => values.extend(vectors.map(|vector| self.sum(vector, |z, two| z * two) / 2.0)),
            }
        }
        let affine = |product: f64| gamma * product + coef0;
        match kind {
            KernelType::Rbf => simd::level().dispatch(Gaussian { gamma, values: &mut values }),
            KernelType::Polynomial => {
                values.iter_mut().for_each(|value| *value = affine(*value).powi(degree as i32))
            }
            KernelType::Sigmoid => {
                values.iter_mut().for_each(|value| *value = affine(*value).tanh())
            }
            KernelType::Linear | KernelType::Precomputed => {}
        }
        Ok(values)
    }

    /// The squared distance to `vector` as a sum of squares, or enough of it to make the kernel 0.
    /// `rest` is room for the row's values.
    unsafe fn distance(&self, vector: *const Node, rest: &mut [f64]) -> f64 {
        // SAFETY: `vector` is a row.
        let (shared, nodes) = unsafe {
            (
                self.sum(vector, |z, two| (z - two / 2.0).powi(2)),
                rows::row(vector).unwrap_or_default(),
            )
        };
        let covers_all =
            nodes.iter().map(|node| node.index as u32).eq(self.indices.iter().copied());
        if covers_all || -self.kernel.gamma * shared < UNDERFLOW {
            return shared;
        }
        rest.copy_from_slice(self.values);
        let places = nodes.iter().flat_map(|node| self.indices.binary_search(&(node.index as u32)));
        places.for_each(|at| rest[at] = 0.0);
        shared + rest.iter().map(|x| x * x).sum::<f64>()
    }

    /// The sum of a `term` of each value in a support vector, and twice this row's at the same index.
    #[inline(always)]
    unsafe fn sum(&self, mut next: *const Node, term: impl Fn(f64, f64) -> f64) -> f64 {
        // Each addition waits for the one before, so several sums go faster.
        let (mut sums, doubles) = ([0.0; 4], self.doubles);
        loop {
            for sum in &mut sums {
                // SAFETY: the row goes on until a node has the index −1.
                unsafe {
                    // One comparison tells the usual node both from the last and from one past the table.
                    let double = match doubles.get((*next).index as u32 as usize) {
                        Some(&double) => double,
                        None => {
                            seldom();
                            match (*next).index {
                                -1 => return (sums[0] + sums[1]) + (sums[2] + sums[3]),
                                index if doubles.is_empty() => self.search(index as u32),
                                _ => 0.0,
                            }
                        }
                    };
                    *sum += term((*next).value, double);
                    next = next.add(1);
                }
            }
        }
    }

    /// Twice this row's value at `index`.
    #[inline(always)]
    fn search(&self, index: u32) -> f64 {
        self.indices.binary_search(&index).map_or(0.0, |at| 2.0 * self.values[at])
    }
}

/// Has the compiler keep the path that calls this out of the way of the others.
#[cold]
fn seldom() {}

/// Turns squared distances into the kernel's `values`. If one is NaN, all are.
struct Gaussian<'a> {
    gamma: f64,
    values: &'a mut Vec<f64>,
}

impl WithSimd for Gaussian<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { gamma, values }, lanes) = (self, Vector::<S, f64>::LANES);
        if values.iter().fold(false, |found, value| found | value.is_nan()) {
            return values.fill(f64::NAN);
        }
        let len = values.len();
        values.resize(simd::padded(len), 0.0);
        let (zero, factor) = (Vector::constant(simd, 0.0), Vector::constant(simd, -gamma));
        for group in values.chunks_exact_mut(4 * lanes) {
            let mut powers = [zero; 4];
            for (power, distances) in powers.iter_mut().zip(group.chunks_exact(lanes)) {
                // Rounding can leave an expanded distance below 0.
                let exponents = Vector::load(simd, distances).max(zero) * factor;
                *power = exponents * Vector::constant(simd, LOG2_E);
            }
            Vector::exp2(simd, &mut powers);
            for (power, place) in powers.into_iter().zip(group.chunks_exact_mut(lanes)) {
                power.store(place);
            }
        }
        values.truncate(len);
    }
}
