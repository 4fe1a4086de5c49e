//! Adding `K · coefficients` to scores, a tile at a time while the tile is still in L1.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::simd::{PADDING, Real, Vector, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::kernel::evaluator::{Evaluator, Extent, Loaded, Panel, TILE_ROWS, Tiles};

/// The rows loaded at once: enough to repay streaming a panel, and few enough to stay in L2 or L3.
pub const BATCH_ROWS: usize = 16 * TILE_ROWS;

/// A matrix of up to this many rows fits in the processor's own cache.
pub const NEAR_ROWS: usize = 2048;

/// The non-zero coefficients of one tile's rows, by output.
///
/// Their products are summed in the tile's precision and then added to the scores in `f64`. Every
/// path groups rows alike, so cached and computed values give the same bits.
pub struct Terms<T> {
    /// Where most coefficients are not 0, the first outputs go in bundles that share each load.
    bundles: Vec<Vec<(usize, [T; BUNDLE])>>,
    /// The other outputs that have any terms, and which.
    outputs: Vec<(usize, Range<usize>)>,
    terms: Vec<(usize, [T; 1])>,
}

/// With four vectors to an output, this many fit in sixteen registers.
const BUNDLE: usize = 3;

impl<T: Real> Terms<T> {
    /// Splits `coefficients`, rows × outputs, among tiles of this `height`.
    pub fn split(coefficients: ArrayView2<'_, f64>, height: usize) -> Vec<Self> {
        coefficients.axis_chunks_iter(Axis(0), height).map(Self::new).collect()
    }

    fn new(coefficients: ArrayView2<'_, f64>) -> Self {
        let (rows, width) = coefficients.dim();
        let is_dense = width >= BUNDLE
            && 2 * coefficients.iter().filter(|&&c| c != 0.0).count() > coefficients.len();
        let bundle = |bundle: usize| {
            (0..rows)
                .map(|row| {
                    (row, std::array::from_fn(|i| T::of(coefficients[(row, bundle * BUNDLE + i)])))
                })
                .collect()
        };
        let bundles: Vec<_> = (0..if is_dense { width / BUNDLE } else { 0 }).map(bundle).collect();
        let (mut outputs, mut terms) = (Vec::new(), Vec::with_capacity(rows));
        for (output, column) in
            coefficients.columns().into_iter().enumerate().skip(bundles.len() * BUNDLE)
        {
            let start = terms.len();
            terms.extend(
                column
                    .iter()
                    .enumerate()
                    .filter(|(_, c)| **c != 0.0)
                    .map(|(row, &c)| (row, [T::of(c)])),
            );
            outputs.extend((start < terms.len()).then_some((output, start..terms.len())));
        }
        Self { bundles, outputs, terms }
    }

    /// The work of adding one column.
    pub fn work(&self) -> Work {
        let bundled: usize = self.bundles.iter().map(Vec::len).sum();
        2 * self.terms.len() + 8 * self.outputs.len() + BUNDLE * bundled
    }

    /// Adds to `columns` of `scores`, which are outputs × columns. Row `r`'s values for those columns
    /// begin at `values[starts[r]]`, and are padded.
    pub fn add(
        &self,
        arch: Arch,
        values: &[T],
        starts: &[usize],
        scores: &mut ArrayViewMut2<'_, f64>,
        columns: Range<usize>,
    ) {
        const ROW_MAJOR: &str = "there is a contiguous row for each output";
        let mut rows =
            scores.outer_iter_mut().filter_map(|row| Some(&mut row.into_slice()?[columns.clone()]));
        for terms in &self.bundles {
            arch.dispatch(Accumulate {
                terms,
                values,
                starts,
                scores: [(); BUNDLE].map(|()| rows.next().expect(ROW_MAJOR)),
            });
        }
        for (output, terms) in &self.outputs {
            let scores =
                [&mut scores.row_mut(*output).into_slice().expect(ROW_MAJOR)[columns.clone()]];
            arch.dispatch(Accumulate { terms: &self.terms[terms.clone()], values, starts, scores });
        }
    }
}

/// Adds `terms` to the scores of `N` outputs.
struct Accumulate<'a, T, const N: usize> {
    terms: &'a [(usize, [T; N])],
    values: &'a [T],
    starts: &'a [usize],
    scores: [&'a mut [f64]; N],
}

impl<T: Real, const N: usize> WithSimd for Accumulate<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let lanes = Vector::<S, T>::LANES;
        for column in (0..self.scores[0].len()).step_by(4 * lanes) {
            let mut sums = [[Vector::constant(simd, 0.0); 4]; N];
            for (row, coefficients) in self.terms {
                let values = &self.values[self.starts[*row] + column..][..4 * lanes];
                for (sums, &coefficient) in sums.iter_mut().zip(coefficients) {
                    let coefficient = Vector::splat(simd, coefficient);
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = coefficient.mul_add(Vector::load(simd, &values[v * lanes..]), *sum);
                    }
                }
            }
            for (sums, scores) in sums.into_iter().zip(&mut self.scores) {
                for (v, sum) in sums.into_iter().enumerate() {
                    sum.add_to(scores.get_mut(column + v * lanes..).unwrap_or_default());
                }
            }
        }
    }
}

/// How many of `len` columns to give each task, when one column is `work`: enough tasks to balance
/// the threads, and each short enough that progress is reported on time.
pub fn task_width(len: usize, work: Work, unit: usize, pool: Pool<'_>) -> usize {
    let balanced = len.div_ceil(if pool.threads() == 1 { 1 } else { 8 * pool.threads() });
    balanced.min(200_000_000 / work.max(1)).max(1).next_multiple_of(unit)
}

impl Evaluator {
    /// The rows and columns of the tiles that are added to the scores of so many `outputs`.
    ///
    /// A tile costs a pass over the scores of each output in which it has a term. With several outputs that
    /// would be most of the work, so the tile is taller, if it can also be narrow enough for L1.
    pub fn tile_shape(&self, outputs: usize) -> [usize; 2] {
        match self.tile_width() {
            width if outputs > 1 && width <= 2 * PADDING => [4 * TILE_ROWS, PADDING],
            width => [TILE_ROWS, width],
        }
    }

    /// Adds `coefficientsᵀ · K(sources, panel)` to `scores`, which are outputs × the panel's rows.
    pub fn add<T: Real>(
        &self,
        sources: &[Row<'_>],
        coefficients: ArrayView2<'_, f64>,
        panel: &Panel<T>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let (pool, mut loaded) = (self.pool(pool), Loaded::default());
        let [height, step] = self.tile_shape(coefficients.ncols());
        for (originals, coefficients) in
            sources.chunks(BATCH_ROWS).zip(coefficients.axis_chunks_iter(Axis(0), BATCH_ROWS))
        {
            self.load(originals, &mut loaded)?;
            // A small matrix is cached, and must give the same bits when there is no room for that.
            let collapsed =
                (panel.len > NEAR_ROWS).then(|| self.collapse(&mut loaded, coefficients)).flatten();
            let coefficients = collapsed.as_ref().map_or(coefficients.view(), |few| few.view());
            let (count, groups) = (coefficients.nrows(), Terms::<T>::split(coefficients, height));
            pool.monitor().profile.kernel_values.add(count * panel.len);
            let work = count * self.cost() + groups.iter().map(Terms::work).sum::<Work>();
            let width = task_width(panel.len, work, self.tile_width(), pool);
            let tasks = scores.axis_chunks_iter_mut(Axis(1), width).enumerate();
            pool.for_each(
                tasks,
                work * panel.len,
                |pool, tiles: &mut Tiles<T>, (task, mut scores)| {
                    let (first, mut starts) = (task * width, Vec::new());
                    for local in pieces(0..scores.ncols(), step) {
                        starts.clear();
                        starts.extend((0..height).map(|row| row * padded(local.len())));
                        for (rows, terms) in pieces(0..count, height).zip(&groups) {
                            let columns = first + local.start..first + local.end;
                            let tile = self.fill(
                                &loaded,
                                panel,
                                Extent { originals, rows, columns },
                                tiles,
                            )?;
                            terms.add(self.arch, tile, &starts, &mut scores, local.clone());
                            self.between_tiles(pool)?;
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(())
    }

    /// `coefficientsᵀ · K(sources, targets)`, as outputs × targets. Only a slice of the targets is
    /// packed at a time.
    pub fn product<T: Real>(
        &self,
        sources: &[Row<'_>],
        coefficients: ArrayView2<'_, f64>,
        targets: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<Array2<f64>> {
        const SLICE: usize = 64 * PADDING;
        let mut scores = memory::zeros(coefficients.ncols(), targets.len())?;
        for (targets, scores) in
            targets.chunks(SLICE).zip(scores.axis_chunks_iter_mut(Axis(1), SLICE))
        {
            self.add(sources, coefficients, &self.pack::<T>(targets, pool)?, scores, pool)?;
        }
        Ok(scores)
    }

    /// Writes `K(sources, panel)` to `rows`, one for each source and at least as long as the panel.
    pub fn fill_rows<T: Real>(
        &self,
        sources: &[Row<'_>],
        panel: &Panel<T>,
        rows: &mut [&mut [T]],
        pool: Pool<'_>,
    ) -> Result<()> {
        let (pool, mut loaded) = (self.pool(pool), Loaded::default());
        pool.monitor().profile.kernel_values.add(sources.len() * panel.len);
        for (originals, rows) in sources.chunks(BATCH_ROWS).zip(rows.chunks_mut(BATCH_ROWS)) {
            self.load(originals, &mut loaded)?;
            let work = originals.len() * self.cost();
            let width = task_width(panel.len, work, self.tile_width(), pool);
            let mut tasks: Vec<_> = pieces(0..panel.len, width)
                .map(|columns| (columns, Vec::with_capacity(rows.len())))
                .collect();
            for row in rows {
                row.chunks_mut(width).zip(&mut tasks).for_each(|(part, task)| task.1.push(part));
            }
            pool.for_each(
                tasks.into_iter(),
                work * panel.len,
                |pool, tiles: &mut Tiles<T>, (all, mut parts)| {
                    for columns in pieces(all.clone(), self.tile_width()) {
                        let (first, len) = (columns.start - all.start, columns.len());
                        for rows in pieces(0..originals.len(), TILE_ROWS) {
                            let extent =
                                Extent { originals, rows: rows.clone(), columns: columns.clone() };
                            let tile = self.fill(&loaded, panel, extent, tiles)?;
                            for (part, values) in
                                parts[rows].iter_mut().zip(tile.chunks_exact(padded(len)))
                            {
                                part[first..first + len].copy_from_slice(&values[..len]);
                            }
                            self.between_tiles(pool)?;
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(())
    }

    /// A callback may take any time, so progress cannot wait for the end of a task.
    pub fn between_tiles(&self, pool: Pool<'_>) -> Result<()> {
        if self.cost() >= 200 { pool.poll() } else { Ok(()) }
    }
}
