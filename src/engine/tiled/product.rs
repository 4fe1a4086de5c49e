//! Whole blocks and products from tiles. A tile is added to the scores while it is still in L1.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::simd::{PADDING, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::bound::{RowError, SumBound};
use crate::engine::reference::Store;
use crate::engine::tiled::reduce::{PackedCoefficients, Reduce};
use crate::engine::tiled::terms::{Coefficients, Terms};
use crate::engine::tiled::tiler::{Extent, TILE_ROWS, TileBuffer, Tiler, Traits};

/// The rows loaded at once: enough to repay streaming a panel, and few enough to stay in L2 or L3.
pub const BATCH_ROWS: usize = 16 * TILE_ROWS;

/// The rows that a product packs at once, which bounds its memory. Every tile's width divides it.
const SLICE: usize = 2048;

/// The most work in a task, so that progress is reported on time.
const LONGEST_TASK: Work = 200_000_000;

/// A callback may take any time, so with values of this cost progress cannot wait for a task's end.
const SLOW_VALUE: Work = 200;

/// The packed columns of tiles.
pub struct Panel<K: Tiler> {
    packed: K::Packed,
    pub len: usize,
}

/// Columns of a panel whose values with a tile's rows serve those rows too, as the kernel is symmetric.
struct SymmetricColumns<'a, T> {
    columns: Range<usize>,
    /// The columns' coefficients, of which the panel's first column has the row `first`.
    coefficients: &'a PackedCoefficients<T>,
    first: usize,
}

/// How many of `len` columns to give each task, when one column is `work`.
pub fn task_width(len: usize, work: Work, unit: usize, threads: usize) -> usize {
    let balanced = len.div_ceil(if threads == 1 { 1 } else { 8 * threads });
    balanced.min(LONGEST_TASK / work.max(1)).max(1).next_multiple_of(unit)
}

impl<K: Tiler> Products for K {}

/// What any [`Tiler`] can do.
pub trait Products: Tiler + Sized {
    /// `pool`, kept to one thread if the kernel demands that.
    fn restrain<'p>(&self, pool: Pool<'p>) -> Pool<'p> {
        pool.parallel_if(self.traits().is_thread_safe)
    }

    fn between_tiles(&self, pool: Pool<'_>) -> Result<()> {
        if self.traits().cost >= SLOW_VALUE { pool.poll() } else { Ok(()) }
    }

    fn panel(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Panel<Self>> {
        Ok(Panel { packed: self.pack(rows, pool)?, len: rows.len() })
    }

    /// Computes a tile. Each of its rows is padded with zeros.
    fn tile<'t>(
        &self,
        (loaded, panel): (&Self::Loaded, &Panel<Self>),
        extent: Extent<'_>,
        buffer: &'t mut TileBuffer<Self::Real>,
    ) -> Result<&'t mut [Self::Real]> {
        let (width, stride) = (extent.columns.len(), padded(extent.columns.len()));
        let tile = self.fill((loaded, &panel.packed), extent, buffer)?;
        if width < stride {
            tile.chunks_exact_mut(stride).for_each(|row| row[width..].fill(Default::default()));
        }
        Ok(tile)
    }

    /// The rows and columns of the tiles that are added to the scores of so many `outputs`.
    ///
    /// A tile costs a pass over the scores of each output in which it has a term. With several outputs that
    /// would be most of the work, so the tile is taller, if it can also be narrow enough for L1.
    fn tile_shape(&self, outputs: usize) -> [usize; 2] {
        match self.traits().width {
            width if outputs > 1 && width <= 2 * PADDING => [4 * TILE_ROWS, PADDING],
            width => [TILE_ROWS, width],
        }
    }

    /// The errors of `rows` of `store`.
    fn errors(&self, store: &dyn Store, rows: &[usize], pool: Pool<'_>) -> Result<Vec<RowError>> {
        let mut errors = memory::filled(RowError::default(), rows.len())?;
        let runs = rows.chunks(4 * TILE_ROWS).zip(errors.chunks_mut(4 * TILE_ROWS));
        let work = 50 * rows.len() * self.traits().cost;
        self.restrain(pool).for_each(runs, work, |_, loaded, (rows, errors)| {
            self.load(&store.pick(rows)?, loaded)?;
            errors.iter_mut().enumerate().for_each(|(row, error)| *error = self.error(loaded, row));
            Ok(())
        })?;
        Ok(errors)
    }

    /// The bound on what [`add`](Self::add) or [`product`](Self::product) makes of rows with these
    /// `amounts` and `errors`.
    fn bound(
        &self,
        amounts: ArrayView2<'_, f64>,
        errors: &[RowError],
        is_symmetric: bool,
    ) -> Result<SumBound> {
        let [height, _] = self.tile_shape(amounts.ncols());
        let Traits { arch, envelope, cushion, .. } = *self.traits();
        let mirrored = is_symmetric.then(|| PackedCoefficients::<Self::Real>::depth(1, arch));
        let depth = height.max(mirrored.unwrap_or(0));
        let collapsed = if self.traits().adds_up { BATCH_ROWS.min(errors.len()) } else { 0 };
        let depths = [depth, errors.len() / height + collapsed];
        SumBound::new::<Self::Real>((envelope, cushion), amounts, errors, depths)
    }

    /// Adds `coefficientsᵀ · K(sources, panel)` to `scores`, which are outputs × the panel's rows.
    fn add(
        &self,
        sources: &[Row<'_>],
        coefficients: Coefficients<'_>,
        panel: &Panel<Self>,
        mut scores: ArrayViewMut2<'_, f64>,
        pool: Pool<'_>,
    ) -> Result<()> {
        let mut loaded = Self::Loaded::default();
        pieces(0..sources.len(), BATCH_ROWS).try_for_each(|batch| {
            let (originals, coefficients) = (&sources[batch.clone()], coefficients.of_rows(batch));
            self.load(originals, &mut loaded)?;
            let few = (panel.len > BATCH_ROWS)
                .then(|| self.collapse(&mut loaded, coefficients.amounts))
                .flatten();
            let coefficients =
                few.as_ref().map_or(coefficients.reborrow(), |few| few.view().into());
            sweep(self, (originals, &loaded, coefficients), panel, scores.view_mut(), None, pool)
                .map(drop)
        })
    }

    /// `coefficientsᵀ · K(sources, targets)`, as outputs × targets. If it `is_symmetric`, there is one
    /// output, the targets begin with the sources, and half of the values among those are not computed.
    fn product(
        &self,
        (sources, coefficients): (&[Row<'_>], Coefficients<'_>),
        targets: &[Row<'_>],
        is_symmetric: bool,
        pool: Pool<'_>,
    ) -> Result<Array2<f64>> {
        let mut scores = memory::zeros(coefficients.width(), targets.len())?;
        let weights = coefficients.weights.unwrap_or_default();
        let packed = is_symmetric
            .then(|| PackedCoefficients::new(coefficients.amounts, weights))
            .transpose()?;
        // The squares on the diagonal are computed whole, so they should be a small part.
        let side = (sources.len() / 16).clamp(1, BATCH_ROWS).next_multiple_of(self.traits().width);
        let mut loaded = Self::Loaded::default();
        for slice in pieces(0..targets.len(), SLICE) {
            let panel = self.panel(&targets[slice.clone()], pool)?;
            let Some(packed) = &packed else {
                self.add(sources, coefficients, &panel, scores.slice_mut(s![.., slice]), pool)?;
                continue;
            };
            let place = |row: usize| row.saturating_sub(slice.start);
            for strip in pieces(0..sources.len(), side).take_while(|strip| strip.start < slice.end)
            {
                let columns = place(strip.end)..place(sources.len());
                let mirror = SymmetricColumns { columns, coefficients: packed, first: slice.start };
                self.load(&sources[strip.clone()], &mut loaded)?;
                let rows = (&sources[strip.clone()], &loaded, coefficients.of_rows(strip.clone()));
                let onwards = scores.slice_mut(s![.., strip.start.max(slice.start)..slice.end]);
                let sums = sweep(self, rows, &panel, onwards, Some(mirror), pool)?;
                add_mirrored(&sums, packed.outputs, scores.slice_mut(s![.., strip]));
            }
        }
        Ok(scores)
    }

    /// The [`product`](Self::product) of `sources` at `targets`, and from the same values, that of the
    /// targets at the sources. There is one output, and only the first targets need have coefficients.
    fn both_ways(
        &self,
        (sources, forth): (&[Row<'_>], Coefficients<'_>),
        (targets, back): (&[Row<'_>], Coefficients<'_>),
        pool: Pool<'_>,
    ) -> Result<[Array2<f64>; 2]> {
        let mut at_targets = memory::zeros(forth.width(), targets.len())?;
        let mut at_sources = memory::zeros(back.width(), sources.len())?;
        let packed = PackedCoefficients::new(back.amounts, back.weights.unwrap_or_default())?;
        let mut loaded = Self::Loaded::default();
        for slice in pieces(0..targets.len(), SLICE) {
            let panel = self.panel(&targets[slice.clone()], pool)?;
            for strip in pieces(0..sources.len(), BATCH_ROWS) {
                let columns = 0..back.amounts.nrows().saturating_sub(slice.start);
                let mirror =
                    SymmetricColumns { columns, coefficients: &packed, first: slice.start };
                self.load(&sources[strip.clone()], &mut loaded)?;
                let rows = (&sources[strip.clone()], &loaded, forth.of_rows(strip.clone()));
                let scores = at_targets.slice_mut(s![.., slice.clone()]);
                let sums = sweep(self, rows, &panel, scores, Some(mirror), pool)?;
                add_mirrored(&sums, packed.outputs, at_sources.slice_mut(s![.., strip]));
            }
        }
        Ok([at_targets, at_sources])
    }

    /// `K(left, right)`.
    fn matrix(
        &self,
        left: &[Row<'_>],
        right: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<Array2<Self::Real>> {
        let mut matrix = memory::zeros(left.len(), right.len())?;
        let mut rows = memory::collect(matrix.outer_iter_mut().filter_map(|row| row.into_slice()))?;
        self.fill_rows(left, &self.panel(right, pool)?, &mut rows, pool)?;
        Ok(matrix)
    }

    /// Each of `rows` with itself. It comes from small blocks, as that is all that some kernels offer.
    fn diagonal(&self, rows: &[Row<'_>], pool: Pool<'_>) -> Result<Vec<f64>> {
        let mut diagonal = memory::filled(0.0, rows.len())?;
        let blocks = rows.chunks(TILE_ROWS).zip(diagonal.chunks_mut(TILE_ROWS));
        let work = (PADDING * rows.len()).saturating_mul(self.traits().cost);
        self.restrain(pool).for_each(blocks, work, |pool, (), (rows, out)| {
            let block = self.matrix(rows, rows, pool)?;
            out.iter_mut().zip(block.diag()).for_each(|(out, &own)| *out = own.into());
            Ok(())
        })?;
        Ok(diagonal)
    }

    /// Writes `K(sources, panel)` to `rows`, one for each source and at least as long as the panel.
    fn fill_rows(
        &self,
        sources: &[Row<'_>],
        panel: &Panel<Self>,
        rows: &mut [&mut [Self::Real]],
        pool: Pool<'_>,
    ) -> Result<()> {
        let (pool, mut loaded, step) =
            (self.restrain(pool), Default::default(), self.traits().width);
        pool.monitor().profile.kernel_values.add(sources.len() * panel.len);
        for (originals, rows) in sources.chunks(BATCH_ROWS).zip(rows.chunks_mut(BATCH_ROWS)) {
            self.load(originals, &mut loaded)?;
            let work = originals.len() * self.traits().cost;
            let width = task_width(panel.len, work, step, pool.threads());
            let mut tasks = Vec::from_iter(
                pieces(0..panel.len, width).map(|all| (all, Vec::with_capacity(rows.len()))),
            );
            for row in rows {
                row.chunks_mut(width).zip(&mut tasks).for_each(|(part, task)| task.1.push(part));
            }
            pool.for_each(
                tasks.into_iter(),
                work * panel.len,
                |pool, buffer, (all, mut parts)| {
                    for columns in pieces(all.clone(), step) {
                        let (first, len) = (columns.start - all.start, columns.len());
                        for rows in pieces(0..originals.len(), TILE_ROWS) {
                            let extent =
                                Extent { originals, rows: rows.clone(), columns: columns.clone() };
                            let tile = self.fill((&loaded, &panel.packed), extent, buffer)?;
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
}

/// Adds the terms of some loaded rows to `scores`, which are those of the panel's last columns. With a
/// `mirror`, each task returns what its columns add to those rows' own scores.
fn sweep<K: Tiler>(
    tiler: &K,
    (originals, loaded, coefficients): (&[Row<'_>], &K::Loaded, Coefficients<'_>),
    panel: &Panel<K>,
    mut scores: ArrayViewMut2<'_, f64>,
    mirror: Option<SymmetricColumns<'_, K::Real>>,
    pool: Pool<'_>,
) -> Result<Vec<Vec<f64>>> {
    let (pool, traits, (count, outputs)) =
        (tiler.restrain(pool), tiler.traits(), coefficients.amounts.dim());
    let ([height, step], len) = (tiler.tile_shape(outputs), scores.ncols());
    let groups = Terms::<K::Real>::split(coefficients, height);
    pool.monitor().profile.kernel_values.add(count * len);
    let work = count * traits.cost + groups.iter().map(Terms::work).sum::<Work>();
    // The mirror's sums are added task by task, so its tasks must not depend on the threads.
    let width =
        task_width(len, work, traits.width, if mirror.is_some() { 2 } else { pool.threads() });
    let tasks = scores.axis_chunks_iter_mut(Axis(1), width).enumerate();
    pool.map(tasks, work * len, |pool, buffer, (task, mut scores)| {
        let (first, mut starts, mut sums) =
            (panel.len - len + task * width, Vec::new(), Vec::new());
        for local in pieces(0..scores.ncols(), step) {
            let (columns, stride) = (first + local.start..first + local.end, padded(local.len()));
            let mirror = mirror.as_ref().filter(|mirror| mirror.columns.contains(&columns.start));
            starts.clear();
            starts.extend((0..height).map(|row| row * stride));
            for (rows, terms) in pieces(0..count, height).zip(&groups) {
                let extent = Extent { originals, rows: rows.clone(), columns: columns.clone() };
                let tile = tiler.tile((loaded, panel), extent, buffer)?;
                terms.add(traits.arch, (tile, &starts), &mut scores, local.clone());
                if let Some(&SymmetricColumns { coefficients, first, .. }) = mirror {
                    let totals_stride = coefficients.outputs;
                    sums.resize(count * totals_stride, 0.0);
                    let (first, totals) =
                        (first + columns.start, &mut sums[rows.start * totals_stride..]);
                    let columns = 0..local.len();
                    traits.arch.dispatch(Reduce {
                        tile,
                        stride,
                        columns,
                        coefficients,
                        first,
                        totals,
                        totals_stride,
                    });
                }
                tiler.between_tiles(pool)?;
            }
        }
        Ok(sums)
    })
}

/// Adds what each task of a [`sweep`] found for its rows, which has so many `outputs`, to their `scores`.
fn add_mirrored(tasks: &[Vec<f64>], outputs: usize, mut scores: ArrayViewMut2<'_, f64>) {
    for sums in tasks {
        for (mut scores, sums) in scores.columns_mut().into_iter().zip(sums.chunks_exact(outputs)) {
            scores.iter_mut().zip(sums).for_each(|(to, sum)| *to += sum);
        }
    }
}
