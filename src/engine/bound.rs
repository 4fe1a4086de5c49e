//! Worst-case bounds on the error of a score, from the errors that an engine declares for its values.
//!
//! An engine gives each row a [`RowError`]. The value of rows i and j then errs by at most
//! `(relative_i + relative_j) · envelope_ij`. Nothing is assumed of how errors combine, so the bounds hold
//! for equal rows too, whose errors are all alike.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::Result;
use crate::base::memory;
use crate::base::simd::Real;

/// Errors are declared to first order. That holds, with this much to spare, up to [`LARGEST_RELATIVE`].
const HIGHER_ORDERS: f64 = 1.05;

/// A row whose values may err by more than this share is one of which nothing is promised.
const LARGEST_RELATIVE: f64 = 0.01;

/// The most by which one operation in `f64` errs, as a share of its result.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// What one row brings to the error of each of its values.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowError {
    /// No value of rows i and j is larger than `magnitude_i · magnitude_j`.
    pub magnitude: f64,
    pub relative: f64,
}

/// What an engine's errors are relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Envelope {
    /// The value itself, which is never negative.
    Value,
    /// The value's absolute value.
    SignedValue,
    /// `magnitude_i · magnitude_j`, as terms inside the value may cancel.
    Magnitudes,
}

impl RowError {
    /// Its share, or infinity if that is too large to go by.
    pub fn share(self) -> f64 {
        if self.relative <= LARGEST_RELATIVE { self.relative } else { f64::INFINITY }
    }
}

/// The bound on the error of `Σ_j β_j k(x_j, x)`, for any row x.
///
/// It is `(relative_x + base) · mass`, where the mass is `Σ_j weight_j · envelope(x_j, x)`. A tile sums
/// that beside the score if the envelope is the value; otherwise it needs no values.
pub struct SumBound {
    envelope: Envelope,
    /// Each term's largest `|β|`, raised for a row that errs more than is typical.
    weights: Vec<f64>,
    /// The running sum of the part of the mass that needs no values.
    totals: Vec<f64>,
    /// The typical term's relative error.
    typical: f64,
    /// The relative error of adding the terms up.
    summation: f64,
    floor: f64,
    cushion: f64,
}

impl SumBound {
    /// For terms with these `coefficients` and `errors`. A term goes through at most so many additions in
    /// `T`, and then so many in `f64`. The `cushion` is added to an envelope that is made of the value.
    pub fn new<T: Real>(
        (envelope, cushion): (Envelope, f64),
        coefficients: ArrayView2<'_, f64>,
        errors: &[RowError],
        [depth, in_doubles]: [usize; 2],
    ) -> Result<Self> {
        let mut shares = memory::collect(errors.iter().map(|error| error.share()))?;
        let typical = match shares.len() {
            0 => 0.0,
            len => shares.select_nth_unstable_by(len / 2, f64::total_cmp).1.max(T::EPSILON),
        };
        // Counting no factor of a term as less than this covers underflow, whose error is not relative.
        // What underflows even in `f64` is left out of account.
        let floor = if T::EPSILON > f64::EPSILON { 1e-10 } else { 0.0 };
        let weights =
            memory::collect(coefficients.outer_iter().zip(errors).map(|(row, error)| {
                row.fold(floor, |most: f64, c| most.max(c.abs()))
                    * (error.share() / typical).max(1.0)
            }))?;
        let totals = memory::filled(0.0, errors.len() + 1)?;
        // A coefficient is rounded twice on its way in.
        let summation = (depth + 2) as f64 * T::EPSILON / 2.0 + (in_doubles + 2) as f64 * ROUNDOFF;
        let mut new = Self { envelope, weights, totals, typical, summation, floor, cushion };
        new.sum_up(envelope, errors);
        Ok(new)
    }

    fn sum_up(&mut self, envelope: Envelope, errors: &[RowError]) {
        let (floor, is_whole) = (self.floor, envelope == Envelope::Magnitudes);
        let least = floor * floor + self.cushion;
        for (at, (weight, error)) in self.weights.iter().zip(errors).enumerate() {
            let size = if is_whole { error.magnitude + floor } else { least };
            self.totals[at + 1] = self.totals[at] + weight * size;
        }
        self.envelope = envelope;
    }

    /// Takes every value at its largest, which spares tiles their second sum, if that makes a typical row's
    /// bound no more than `allowed`. Returns that bound, or else 0. The terms have these `errors`.
    pub fn coarsen(&mut self, errors: &[RowError], allowed: f64) -> f64 {
        let terms = self.weights.iter().zip(errors);
        let mass: f64 = terms.map(|(weight, error)| weight * error.magnitude.powi(2)).sum();
        let bound = (2.0 * self.typical + self.summation) * mass;
        if self.envelope == Envelope::Value && bound <= allowed {
            self.sum_up(Envelope::Magnitudes, errors);
            return bound;
        }
        0.0
    }

    /// What tiles must sum the values' absolute values with, if they must.
    pub fn weights_of_values(&self) -> Option<&[f64]> {
        (self.envelope != Envelope::Magnitudes).then_some(&self.weights)
    }

    pub fn terms(&self) -> Range<usize> {
        0..self.weights.len()
    }

    /// The mass of some `terms` at a `row`, for which the tiles `summed` this.
    #[inline]
    pub fn mass(&self, terms: Range<usize>, row: RowError, summed: f64) -> f64 {
        // Rounding cannot take more than the last digits of the larger total from their difference.
        let total = self.totals[terms.end] * (1.0 + 1e-9) - self.totals[terms.start];
        if self.envelope == Envelope::Magnitudes {
            total * (row.magnitude + self.floor)
        } else {
            summed + total
        }
    }

    /// The most by which a typical value with `row` errs, as a share of its envelope.
    pub fn rounding(&self, row: RowError) -> f64 {
        row.share() + self.typical
    }

    /// The bound at a `row` that has this `mass`.
    #[inline]
    pub fn of(&self, row: RowError, mass: f64) -> f64 {
        let bound = HIGHER_ORDERS * (self.rounding(row) + self.summation) * mass;
        if bound.is_nan() { f64::INFINITY } else { bound }
    }

    /// Adds `sums` to the `scores` of rows with these `errors`, and what that can err to their `bounds`. If
    /// this bound has weights, the last of the sums is theirs.
    pub fn add_to(
        &self,
        sums: ArrayView2<'_, f64>,
        errors: &[RowError],
        mut scores: ArrayViewMut2<'_, f64>,
        bounds: &mut [f64],
    ) {
        const ROW_MAJOR: &str = "there is a contiguous row for each output";
        // What `mass` does, in a form that compiles to vector code.
        let total = self.mass(self.terms(), RowError { magnitude: 1.0, relative: 0.0 }, 0.0);
        let summed =
            sums.outer_iter().next_back().and_then(|last| last.to_slice()).expect(ROW_MAJOR);
        for ((bound, &error), summed) in bounds.iter_mut().zip(errors).zip(summed) {
            let mass = match self.envelope {
                Envelope::Magnitudes => total * (error.magnitude + self.floor),
                Envelope::Value | Envelope::SignedValue => summed + total,
            };
            *bound += self.of(error, mass);
        }
        for (scores, sums) in scores.outer_iter_mut().zip(sums.outer_iter()) {
            let (scores, sums) =
                (scores.into_slice().expect(ROW_MAJOR), sums.to_slice().expect(ROW_MAJOR));
            for ((score, sum), bound) in scores.iter_mut().zip(sums).zip(&mut *bounds) {
                *score += sum;
                *bound += ROUNDOFF * score.abs();
            }
        }
    }
}
