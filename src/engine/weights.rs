//! Linear functions as weights, so that a score costs one pass over a row's non-zeros.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use qd::Quad;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::ranks::Ranks;
use crate::base::simd::{inlined, level};
use crate::base::threads::Pool;
use crate::data::Row;
use crate::data::row::Values;
use crate::data::scaling::Scaling;
use crate::data::statistics::{Column, Slots, Statistics};
use crate::engine::bound::ROUNDOFF;
use crate::engine::expansion::Expansion;
use crate::engine::reference::Store;
use crate::engine::seam::{Combination, Estimates, Scorer, Scores, Workspace};
use crate::kernel::plain::exact;

/// The roundings that a weight goes through once it is summed, at most.
const ROUNDINGS: f64 = 8.0;

/// What its sum, which keeps twice the digits, errs by in roundings of its terms.
const SUMMATION: f64 = 1e-8;

/// The most terms in one such sum, for that to hold.
const LONGEST_SUM: usize = 1 << 24;

/// One function's terms are summed in this many lanes, by slot.
const LANES: usize = 8;

/// The coordinates of some linear functions.
#[derive(Clone)]
pub struct Frame {
    scaling: Scaling,
    pub(super) slots: Slots,
    /// By slot, or empty if they are all 0. A column's is its centre if it lies far from 0 for its spread.
    origins: Arc<Vec<f64>>,
    /// The slots whose origin is not 0.
    moved: Arc<Vec<usize>>,
}

/// `f(x) = weights · (x − origins) + constants`, for unscaled rows.
pub struct Weights {
    frame: Frame,
    /// Slots × functions.
    weights: Vec<f64>,
    /// By slot: the most that a unit along it adds to a function's error, and to its `Σ |β| |k|`.
    sizes: Vec<[f64; 2]>,
    constants: Vec<f64>,
    /// The same two for the constants.
    size: [f64; 2],
    /// The constants if all origins were 0.
    intercepts: Vec<f64>,
}

/// Some rows' `Σ β (x − origins)` and `Σ β`, with twice the digits, as their terms cancel.
#[derive(Serialize, Deserialize)]
struct WeightSums {
    /// By function and then by slot: the sums, what rounding left out of them, and their terms' sizes.
    planes: [Vec<f64>; 3],
    /// By function: the two halves of a double-double.
    totals: Vec<[f64; 2]>,
    masses: Vec<f64>,
}

impl Frame {
    /// For rows with these `statistics`.
    pub(super) fn new(statistics: &Statistics, scaling: &Scaling) -> Result<Self> {
        let slots = scaling.slots(&statistics.slots)?;
        let origin = |slot: usize| {
            let centre = scaling.column(slots.column(slot)).centre;
            // Such a column is never 0, and taking the centre from it rounds nothing.
            let is_far = |column: &Column| {
                [column.least, column.most].iter().all(|x| (x - centre).abs() < centre.abs() / 2.0)
            };
            if statistics.column(slots.column(slot)).is_some_and(is_far) { centre } else { 0.0 }
        };
        let moved = memory::collect((0..slots.len()).filter(|&slot| origin(slot) != 0.0))?;
        let origins =
            memory::collect((0..if moved.is_empty() { 0 } else { slots.len() }).map(origin))?;
        Ok(Self { scaling: scaling.clone(), slots, origins: origins.into(), moved: moved.into() })
    }

    /// Visits the slots in which `row` may differ from the origins, and by how much it does.
    #[inline(always)]
    fn for_each(&self, row: Row<'_>, mut visit: impl FnMut(usize, f64)) {
        let origin = |slot: usize| self.origins.get(slot).copied().unwrap_or(0.0);
        row.for_each(
            #[inline(always)]
            |column, value| {
                if let Some(slot) = self.slots.slot(column).filter(|_| value != 0.0) {
                    visit(slot, value - origin(slot));
                }
            },
        );
        for &slot in self.moved.iter().filter(|&&slot| row.get(self.slots.column(slot)) == 0.0) {
            visit(slot, -origin(slot));
        }
    }

    /// A dense `row`'s values by slot, for loops that compile to vector code. They may be put in `line`.
    #[inline(always)]
    fn as_line<'a>(&self, row: Row<'a>, line: &'a mut Vec<f64>) -> Option<&'a [f64]> {
        let is_plain = matches!(self.slots, Slots::All(len) if Some(len) == row.width());
        match row.values {
            _ if !is_plain || !self.moved.is_empty() => None,
            Values::F64(values) => values.to_slice(),
            Values::F32(values) => {
                line.clear();
                line.extend(values.to_slice()?.iter().map(|&value| f64::from(value)));
                Some(line)
            }
            _ => None,
        }
    }
}

impl WeightSums {
    /// Of `terms`, each of which is a function, a coefficient and a row.
    fn of<'a>(
        frame: &Frame,
        functions: usize,
        terms: impl Iterator<Item = (usize, f64, Row<'a>)>,
    ) -> Result<Self> {
        #[inline(always)]
        fn add([high, low, size]: [&mut f64; 3], a: f64, b: f64, is_fused: bool) {
            let product = a * b;
            let sum = *high + product;
            let taken = sum - *high;
            let lost = if is_fused { a.mul_add(b, -product) } else { libm::fma(a, b, -product) };
            *low += (*high - (sum - taken)) + (product - taken) + lost;
            (*high, *size) = (sum, *size + product.abs());
        }
        // Without the instruction, `mul_add` calls the system's `fma`, and MinGW's is not exact.
        let is_fused = !cfg!(windows) || !matches!(level(), pulp::Arch::Scalar);
        let len = frame.slots.len();
        let plane = || memory::filled(0.0, len.saturating_mul(functions));
        let mut new = Self {
            planes: [plane()?, plane()?, plane()?],
            totals: memory::filled([0.0; 2], functions)?,
            masses: memory::filled(0.0, functions)?,
        };
        let mut line = memory::with_capacity(len)?;
        level().dispatch(inlined(
            #[inline(always)]
            || {
                for (function, amount, row) in terms.filter(|term| term.1 != 0.0) {
                    new.add_to_total(function, exact(amount));
                    new.masses[function] += amount.abs();
                    let [high, low, size] = &mut new.planes;
                    let own = function * len..(function + 1) * len;
                    let (high, low, size) =
                        (&mut high[own.clone()], &mut low[own.clone()], &mut size[own]);
                    match frame.as_line(row, &mut line) {
                        Some(line) => {
                            for (((high, low), size), &x) in
                                high.iter_mut().zip(low).zip(size).zip(line)
                            {
                                add([high, low, size], amount, x, is_fused);
                            }
                        }
                        None => frame.for_each(
                            row,
                            #[inline(always)]
                            |at, x| {
                                add(
                                    [&mut high[at], &mut low[at], &mut size[at]],
                                    amount,
                                    x,
                                    is_fused,
                                )
                            },
                        ),
                    }
                }
            },
        ));
        Ok(new)
    }

    fn total(&self, function: usize) -> Quad {
        Quad(self.totals[function][0], self.totals[function][1])
    }

    #[inline(always)]
    fn add_to_total(&mut self, function: usize, more: Quad) {
        let Quad(high, low) = self.total(function) + more;
        self.totals[function] = [high, low];
    }

    fn at(&self, place: usize) -> Quad {
        exact(self.planes[0][place]) + exact(self.planes[1][place])
    }

    fn merge(mut self, other: Self) -> Self {
        for place in 0..self.planes[0].len() {
            Quad(self.planes[0][place], self.planes[1][place]) = self.at(place) + other.at(place);
            self.planes[2][place] += other.planes[2][place];
        }
        (0..self.totals.len())
            .for_each(|function| self.add_to_total(function, other.total(function)));
        self.masses.iter_mut().zip(other.masses).for_each(|(mass, more)| *mass += more);
        self
    }
}

impl Weights {
    /// Whether weights would take about as little memory as the support vectors do.
    pub(crate) fn are_compact(expansion: &Expansion) -> bool {
        let vectors = &expansion.vectors;
        let size = vectors.columns().min(vectors.entries()).saturating_mul(expansion.offsets.len());
        size <= (4 * (vectors.entries() + expansion.coefficients.len())).max(1 << 22)
    }

    /// The weights of `expansion` with these `offsets`, under the linear kernel on scaled rows.
    pub(crate) fn of(expansion: &Expansion, scaling: &Scaling, offsets: &[f64]) -> Result<Self> {
        let vectors = &expansion.vectors;
        let statistics = Statistics::of(vectors, &memory::collect(0..vectors.rows())?, None)?;
        Self::in_frame(Frame::new(&statistics, scaling)?, expansion, offsets)
    }

    /// The same, given the support vectors' `frame`.
    pub(super) fn in_frame(frame: Frame, expansion: &Expansion, offsets: &[f64]) -> Result<Self> {
        let mut terms = expansion.terms().filter(|term| term.1 != 0.0).peekable();
        let mut sums = None::<WeightSums>;
        while sums.is_none() || terms.peek().is_some() {
            let run = terms.by_ref().take(LONGEST_SUM);
            let run =
                run.map(|(function, amount, at)| (function, amount, expansion.vectors.row(at)));
            sums = sums
                .into_iter()
                .chain([WeightSums::of(&frame, offsets.len(), run)?])
                .reduce(WeightSums::merge);
        }
        Self::new(frame, sums.expect("there is at least one run"), offsets)
    }

    /// The scores that `support` gives the rows `targets` of a `store`, whose rows are in this `frame`.
    /// The other `ranks` have more of the support.
    pub(super) fn scores(
        (frame, store, ranks): (&Frame, &dyn Store, Ranks),
        support: &Combination,
        targets: &[usize],
        pool: Pool<'_>,
    ) -> Result<Scores> {
        /// The targets in a task.
        const RUN: usize = 1024;
        /// The most runs of support vectors. Each has sums for every slot, so it should have this many
        /// times as many entries.
        const RUNS: [usize; 2] = [16, 16];
        let ((len, outputs), entries) = (support.amounts.dim(), |rows: &[usize]| -> usize {
            rows.iter().step_by(64).map(|&row| 64 * (store.row(row).entries() + 10)).sum()
        });
        let least = (RUNS[1] * frame.slots.len()).max(1 << 16);
        let run =
            len.div_ceil((entries(&support.rows) / least).clamp(1, RUNS[0])).clamp(1, LONGEST_SUM);
        let sum = |_: Pool<'_>, (): &mut (), run: Range<usize>| {
            let terms = run.flat_map(|at| {
                let (row, amounts) = (store.row(support.rows[at]), support.amounts.row(at));
                amounts.into_iter().enumerate().map(move |(output, &amount)| (output, amount, row))
            });
            WeightSums::of(frame, outputs, terms)
        };
        let parts = pool.map(pieces(0..len, run), 50 * outputs * entries(&support.rows), sum)?;
        let mut scores = Scores::zeros(outputs, targets.len())?;
        let own = parts.into_iter().reduce(WeightSums::merge);
        let merge = |a: Option<_>, b| Ok(a.into_iter().chain(b).reduce(WeightSums::merge));
        let Some(sums) = ranks.reduce(own, merge)? else { return Ok(scores) };
        let weights = Self::new(frame.clone(), sums, &memory::filled(0.0, outputs)?)?;

        let Scores { values, bounds, masses } = &mut scores;
        let tasks = (targets.chunks(RUN).zip(values.axis_chunks_iter_mut(Axis(1), RUN)))
            .zip(bounds.chunks_mut(RUN).zip(masses.chunks_mut(RUN)));
        let work = (30 + outputs) * entries(targets);
        pool.for_each(tasks, work, |_, line, ((targets, mut values), (bounds, masses))| {
            let mut out = memory::filled(0.0, outputs)?;
            level().dispatch(inlined(
                #[inline(always)]
                || {
                    for (at, &row) in targets.iter().enumerate() {
                        [bounds[at], masses[at]] = weights.values(store.row(row), line, &mut out);
                        out.iter()
                            .enumerate()
                            .for_each(|(output, &value)| values[(output, at)] = value);
                    }
                },
            ));
            Ok(())
        })?;
        Ok(scores)
    }

    fn new(frame: Frame, sums: WeightSums, offsets: &[f64]) -> Result<Self> {
        let (functions, len) = (offsets.len(), frame.slots.len());
        let (mut weights, mut sizes) =
            (memory::with_capacity(len * functions)?, memory::with_capacity(len)?);
        let (mut constants, mut size) =
            (memory::collect(offsets.iter().copied().map(exact))?, [0.0; 2]);
        let mut intercepts = memory::copied(&constants)?;
        for slot in 0..len {
            // In scaled units a weight is Σ β_i (x_i − centre) · factor, of which only the x_i are sparse.
            let map = frame.scaling.column(frame.slots.column(slot));
            let centre = map.centre - frame.origins.get(slot).unwrap_or(&0.0);
            let (square, mut largest, mut mass) = (map.factor * map.factor, 0.0, 0.0);
            for (function, place) in (slot..).step_by(len).take(functions).enumerate() {
                let mut weight = (sums.planes[0][place] + sums.planes[1][place]) * square;
                // Most columns have no centre, and these sums are slow.
                if centre != 0.0 || map.centre != 0.0 {
                    weight = (sums.at(place) - exact(centre) * sums.total(function)).0 * square;
                    constants[function] -= exact(weight) * exact(centre);
                    intercepts[function] -= exact(weight) * exact(map.centre);
                }
                largest = weight.abs().max(largest);
                mass = f64::max(mass, sums.planes[2][place] + sums.masses[function] * centre.abs());
                weights.push(weight);
            }
            let roundings = SUMMATION * mass * square + largest * (ROUNDINGS + (len + 2) as f64);
            let own = [ROUNDOFF * roundings, mass * square];
            size = [0, 1].map(|kind| size[kind] + own[kind] * centre.abs());
            sizes.push(own);
        }
        let rounded = |all: Vec<Quad>| memory::collect(all.iter().map(|number| number.0));
        let (constants, intercepts) = (rounded(constants)?, rounded(intercepts)?);
        Ok(Self { frame, weights, sizes, constants, size, intercepts })
    }

    /// Writes each function's value at `row`. Returns the most by which any errs, and its `Σ |β| |k|`.
    /// `line` is scratch.
    #[inline(always)]
    fn values(&self, row: Row<'_>, line: &mut Vec<f64>, out: &mut [f64]) -> [f64; 2] {
        let (functions, mut size) = (out.len(), self.size);
        let mut measure =
            |own: [f64; 2], x: f64| size = [0, 1].map(|kind| size[kind] + own[kind] * x.abs());
        if functions > 1 {
            out.fill(0.0);
            self.frame.for_each(
                row,
                #[inline(always)]
                |slot, x| {
                    let weights = &self.weights[slot * functions..];
                    out.iter_mut().zip(weights).for_each(|(out, weight)| *out += weight * x);
                    measure(self.sizes[slot], x);
                },
            );
        } else {
            // A dense row and a sparse one get the same sums.
            let mut sums = [0.0; LANES];
            if let Some(line) = self.frame.as_line(row, line) {
                let ((whole, rest), mut sizes) = (line.as_chunks::<LANES>(), [[0.0; 2]; LANES]);
                let factors = self
                    .weights
                    .as_chunks::<LANES>()
                    .0
                    .iter()
                    .zip(self.sizes.as_chunks::<LANES>().0);
                for (x, (weights, own)) in whole.iter().zip(factors) {
                    for lane in 0..LANES {
                        sums[lane] += weights[lane] * x[lane];
                        sizes[lane] =
                            [0, 1].map(|kind| sizes[lane][kind] + own[lane][kind] * x[lane].abs());
                    }
                }
                sizes.into_iter().for_each(|own| measure(own, 1.0));
                for (slot, &x) in (whole.len() * LANES..).zip(rest) {
                    sums[slot % LANES] += self.weights[slot] * x;
                    measure(self.sizes[slot], x);
                }
            } else {
                self.frame.for_each(
                    row,
                    #[inline(always)]
                    |slot, x| {
                        sums[slot % LANES] += self.weights[slot] * x;
                        measure(self.sizes[slot], x);
                    },
                );
            }
            let [a, b, c, d, e, f, g, h] = sums;
            out[0] = ((a + e) + (c + g)) + ((b + f) + (d + h));
        }
        out.iter_mut().zip(&self.constants).for_each(|(out, constant)| *out += constant);
        size
    }

    /// One function's columns and weights, and its intercept.
    pub fn function(&self, function: usize) -> (impl Iterator<Item = (usize, f64)>, f64) {
        let weights = self.weights.iter().skip(function).step_by(self.intercepts.len());
        let columns = (0..).map(|slot| self.frame.slots.column(slot));
        (weights.zip(columns).map(|(&weight, column)| (column, weight)), self.intercepts[function])
    }

    /// Each function's intercept.
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// Writes the weights into `zeros`, which is functions × columns. Unused columns stay untouched.
    pub fn spread(&self, zeros: &mut [f64]) {
        let columns = zeros.len() / self.intercepts.len();
        for function in 0..self.intercepts.len() {
            for (column, weight) in self.function(function).0.filter(|used| used.0 < columns) {
                zeros[function * columns + column] = weight;
            }
        }
    }

    /// The weights as functions × `columns`, and the intercepts.
    pub fn into_dense(self, columns: usize) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut dense = memory::zeros(self.intercepts.len(), columns)?;
        self.spread(dense.as_slice_mut().unwrap_or_default());
        Ok((dense, self.intercepts))
    }
}

impl Scorer for Weights {
    fn workspace(&self) -> Result<Workspace> {
        Ok(Box::new(memory::with_capacity::<f64>(self.frame.slots.len())?))
    }

    fn score(
        &self,
        _: &Expansion,
        rows: &[Row<'_>],
        workspace: &mut Workspace,
        out: &mut Estimates,
        _: Option<Pool<'_>>,
    ) -> Result<()> {
        let (functions, line) =
            (self.constants.len(), workspace.downcast_mut().expect("this scorer made it"));
        out.reset(rows.len(), functions)?;
        let results =
            out.values.chunks_exact_mut(functions).zip(out.bounds.chunks_exact_mut(functions));
        level().dispatch(inlined(
            #[inline(always)]
            || {
                for (&row, (values, bounds)) in rows.iter().zip(results) {
                    bounds.fill(self.values(row, line, values)[0]);
                }
            },
        ));
        out.roundings.fill(ROUNDINGS * ROUNDOFF);
        Ok(())
    }
}
