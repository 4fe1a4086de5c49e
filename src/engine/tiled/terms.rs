//! The SIMD loop that adds a tile's rows, each times its coefficients, to the scores of its columns.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, s};
use pulp::{Arch, Simd, WithSimd};

use crate::base::ranges::pieces;
use crate::base::simd::{Real, Vector};
use crate::base::threads::Work;

/// With four vectors to an output, this many fit in sixteen registers.
const BUNDLE: usize = 3;

/// What some rows are multiplied by.
#[derive(Clone, Copy)]
pub struct Coefficients<'a> {
    /// Rows × outputs.
    pub amounts: ArrayView2<'a, f64>,
    /// If given, one more output sums the values' absolute values times these.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Coefficients<'a> {
    pub fn of_rows(self, rows: Range<usize>) -> Self {
        let weights = self.weights.map(|weights| &weights[rows.clone()]);
        Self { amounts: self.amounts.slice_move(s![rows, ..]), weights }
    }

    /// The same for a shorter time, which `ndarray`'s views cannot become by themselves.
    pub fn reborrow(&self) -> Coefficients<'_> {
        Coefficients { amounts: self.amounts.view(), weights: self.weights }
    }

    /// The outputs, with that of the weights.
    pub fn width(&self) -> usize {
        self.amounts.ncols() + usize::from(self.weights.is_some())
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Coefficients<'a> {
    fn from(amounts: ArrayView2<'a, f64>) -> Self {
        Self { amounts, weights: None }
    }
}

/// The non-zero coefficients of one tile's rows, by output.
///
/// Their products are summed in the tile's precision and then added to the scores in `f64`. Every
/// path groups rows alike, so cached and computed values give the same bits.
#[derive(Default)]
pub struct Terms<T> {
    /// Where most coefficients are not 0, the first outputs go in bundles that share each load.
    bundles: Vec<Vec<(usize, [T; BUNDLE])>>,
    /// The other outputs that have any terms, and which.
    outputs: Vec<(usize, Range<usize>)>,
    terms: Vec<(usize, [T; 1])>,
    /// The weights, alone or sharing each load with the only output.
    weights: Vec<(usize, [T; 1])>,
    paired: Vec<(usize, [T; 2])>,
}

impl<T: Real> Terms<T> {
    /// Splits `coefficients` among tiles of this `height`.
    pub fn split(coefficients: Coefficients<'_>, height: usize) -> Vec<Self> {
        let tiles = pieces(0..coefficients.amounts.nrows(), height);
        tiles.map(|rows| Self::new(coefficients.of_rows(rows))).collect()
    }

    fn new(Coefficients { amounts, weights }: Coefficients<'_>) -> Self {
        let ((rows, width), mut new) = (amounts.dim(), Self::default());
        let weights = weights.unwrap_or_default().iter().map(|&weight| T::of(weight));
        if width == 1 && weights.len() > 0 {
            new.paired.extend(amounts.iter().zip(weights).map(|(&c, w)| [T::of(c), w]).enumerate());
            return new;
        }
        new.weights.extend(weights.map(|weight| [weight]).enumerate());
        if width >= BUNDLE && 2 * amounts.iter().filter(|&&c| c != 0.0).count() > amounts.len() {
            new.bundles.extend((0..width / BUNDLE).map(|bundle| {
                let of = |row| std::array::from_fn(|i| T::of(amounts[(row, bundle * BUNDLE + i)]));
                (0..rows).map(of).enumerate().collect()
            }));
        }
        new.terms.reserve(rows);
        for (output, column) in
            amounts.columns().into_iter().enumerate().skip(new.bundles.len() * BUNDLE)
        {
            let (start, used) =
                (new.terms.len(), column.iter().enumerate().filter(|term| *term.1 != 0.0));
            new.terms.extend(used.map(|(row, &c)| (row, [T::of(c)])));
            new.outputs
                .extend((start < new.terms.len()).then_some((output, start..new.terms.len())));
        }
        new
    }

    /// The work of adding one column.
    pub fn work(&self) -> Work {
        let bundled: usize = self.bundles.iter().map(Vec::len).sum::<usize>() + self.paired.len();
        2 * (self.terms.len() + self.weights.len()) + 8 * self.outputs.len() + BUNDLE * bundled
    }

    /// Adds to `columns` of `scores`, which are outputs × columns. Row `r`'s values for those columns
    /// begin at `values[starts[r]]`, and are padded.
    pub fn add(
        &self,
        arch: Arch,
        (values, starts): (&[T], &[usize]),
        scores: &mut ArrayViewMut2<'_, f64>,
        columns: Range<usize>,
    ) {
        const ROW_MAJOR: &str = "there is a contiguous row for each output";
        let last = scores.nrows() - 1;
        let mut rows =
            scores.outer_iter_mut().filter_map(|row| Some(&mut row.into_slice()?[columns.clone()]));
        let mut next = |()| rows.next().expect(ROW_MAJOR);
        if !self.paired.is_empty() {
            let scores = [(); 2].map(next);
            return arch.dispatch(Accumulate::<T, 2, true> {
                terms: &self.paired,
                values,
                starts,
                scores,
            });
        }
        for terms in &self.bundles {
            let scores = [(); BUNDLE].map(&mut next);
            arch.dispatch(Accumulate::<T, BUNDLE, false> { terms, values, starts, scores });
        }
        for (output, terms) in &self.outputs {
            let scores =
                [&mut scores.row_mut(*output).into_slice().expect(ROW_MAJOR)[columns.clone()]];
            let terms = &self.terms[terms.clone()];
            arch.dispatch(Accumulate::<T, 1, false> { terms, values, starts, scores });
        }
        if !self.weights.is_empty() {
            let scores = [&mut scores.row_mut(last).into_slice().expect(ROW_MAJOR)[columns]];
            arch.dispatch(Accumulate::<T, 1, true> {
                terms: &self.weights,
                values,
                starts,
                scores,
            });
        }
    }
}

/// Adds `terms` to the scores of `N` outputs. With `MASS`, the last takes absolute values.
struct Accumulate<'a, T, const N: usize, const MASS: bool> {
    terms: &'a [(usize, [T; N])],
    values: &'a [T],
    starts: &'a [usize],
    scores: [&'a mut [f64]; N],
}

impl<T: Real, const N: usize, const MASS: bool> WithSimd for Accumulate<'_, T, N, MASS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let lanes = Vector::<S, T>::LANES;
        for column in (0..self.scores[0].len()).step_by(4 * lanes) {
            let mut sums = [[Vector::constant(simd, 0.0); 4]; N];
            for (row, coefficients) in self.terms {
                let values = &self.values[self.starts[*row] + column..][..4 * lanes];
                // In this order, the sums, the coefficients and one value just fill sixteen registers.
                let mut factors = [sums[0][0]; N];
                for (factor, &coefficient) in factors.iter_mut().zip(coefficients) {
                    *factor = Vector::splat(simd, coefficient);
                }
                for v in 0..4 {
                    let value = Vector::load(simd, &values[v * lanes..]);
                    for (output, (sums, factor)) in sums.iter_mut().zip(factors).enumerate() {
                        let value = if MASS && output == N - 1 { value.abs() } else { value };
                        sums[v] = factor.mul_add(value, sums[v]);
                    }
                }
            }
            for (sums, scores) in sums.into_iter().zip(&mut self.scores) {
                // The first arm's length is a constant, which lets it go without a check for each vector.
                match scores.get_mut(column..column + 4 * lanes) {
                    Some(whole) => add_all(sums, whole),
                    None => add_all(sums, &mut scores[column..]),
                }
            }
        }
    }
}

#[inline(always)]
fn add_all<S: Simd, T: Real>(sums: [Vector<S, T>; 4], scores: &mut [f64]) {
    for (v, sum) in sums.into_iter().enumerate() {
        sum.add_to(scores.get_mut(v * Vector::<S, T>::LANES..).unwrap_or_default());
    }
}
