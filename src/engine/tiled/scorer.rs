//! A model's functions from tiles.
//!
//! The support vectors are packed once, and new rows meet them in tiles from which all functions are
//! summed, each with the mass that bounds its error.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::ranks::Ranks;
use crate::base::simd::{Real, padded};
use crate::base::threads::Pool;
use crate::data::Row;
use crate::engine::bound::{Envelope, SumBound};
use crate::engine::displacement::DisplacedSum;
use crate::engine::expansion::{Expansion, pairs};
use crate::engine::reference::Store;
use crate::engine::seam::{Estimates, Scorer, Workspace};
use crate::engine::tiled::product::{Panel, Products};
use crate::engine::tiled::reduce::{PackedCoefficients, Reduce};
use crate::engine::tiled::tiler::{Extent, TILE_ROWS, TileBuffer, Tiler, Traits};

pub struct TiledScorer<K: Tiler> {
    tiler: Arc<K>,
    panel: Panel<K>,
    coefficients: PackedCoefficients<K::Real>,
    segments: Vec<Range<usize>>,
    offsets: Vec<f64>,
    bound: SumBound,
    displaced: Option<DisplacedSum>,
}

/// One thread's working memory.
struct ScorerScratch<K: Tiler> {
    loaded: K::Loaded,
    buffer: TileBuffer<K::Real>,
    /// Rows × segments × columns of the packed coefficients, from the values and from their absolute values.
    totals: [Vec<f64>; 2],
}

impl<K: Tiler> TiledScorer<K> {
    pub fn new(
        tiler: Arc<K>,
        expansion: &Expansion,
        (offsets, norm): (&[f64], f64),
        pool: Pool<'_>,
    ) -> Result<Self> {
        let (amounts, vectors) = (expansion.coefficients.view(), &expansion.vectors);
        let (all, segments) = (memory::collect(0..vectors.rows())?, expansion.segments());
        let Traits { arch, envelope, cushion, is_displaced, .. } = *tiler.traits();
        let depth = PackedCoefficients::<K::Real>::depth(amounts.ncols(), arch);
        let longest = segments.iter().map(Range::len).max().unwrap_or(0);
        let (errors, depths) =
            (tiler.errors(vectors, &all, pool)?, [depth.min(longest), longest / depth + 4]);
        let bound = SumBound::new::<K::Real>((envelope, cushion), amounts, &errors, depths)?;
        let displaced = is_displaced.then(|| {
            let terms = expansion.terms().map(|(function, coefficient, vector)| {
                (function, coefficient, tiler.reference_displacement(vector))
            });
            DisplacedSum::new(offsets.len(), terms, norm, Ranks::ALONE)
        });
        Ok(Self {
            panel: tiler.panel(&Store::pick(vectors, &all)?, pool)?,
            coefficients: PackedCoefficients::new(
                amounts,
                bound.weights_of_values().unwrap_or_default(),
            )?,
            offsets: memory::collect(offsets.iter().copied())?,
            displaced: displaced.transpose()?,
            tiler,
            segments,
            bound,
        })
    }

    /// The totals that one row has.
    fn width(&self) -> usize {
        self.segments.len() * self.coefficients.outputs
    }

    /// Adds a `tile` of these `columns` to the `totals` of its rows.
    fn reduce(&self, tile: &[K::Real], columns: &Range<usize>, totals: &mut [f64]) {
        let start = self.segments.partition_point(|segment| segment.end <= columns.start);
        let segments = self.segments.iter().enumerate().skip(start);
        for (index, segment) in segments.take_while(|(_, segment)| segment.start < columns.end) {
            let (first, end) = (segment.start.max(columns.start), segment.end.min(columns.end));
            self.tiler.traits().arch.dispatch(Reduce {
                tile,
                stride: padded(columns.len()),
                columns: first - columns.start..end - columns.start,
                coefficients: &self.coefficients,
                first,
                totals: &mut totals[index * self.coefficients.outputs..],
                totals_stride: self.width(),
            });
        }
    }
}

impl<K: Tiler> Scorer for TiledScorer<K> {
    fn workspace(&self) -> Result<Workspace> {
        let totals = [memory::with_capacity(self.width())?, memory::with_capacity(self.width())?];
        let mut room =
            ScorerScratch::<K> { loaded: Default::default(), buffer: Default::default(), totals };
        self.tiler.reserve(&mut room.loaded, &mut room.buffer)?;
        Ok(Box::new(room))
    }

    fn score(
        &self,
        _: &Expansion,
        originals: &[Row<'_>],
        workspace: &mut Workspace,
        out: &mut Estimates,
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        let ScorerScratch::<K> { loaded, buffer, totals } =
            workspace.downcast_mut().expect("this scorer made it");
        let (tiler, width, outputs) = (&*self.tiler, self.width(), self.coefficients.outputs);
        out.reset(originals.len(), self.offsets.len())?;
        tiler.load(originals, loaded)?;
        if (0..originals.len()).all(|row| tiler.error(loaded, row).share().is_infinite()) {
            return Ok(());
        }
        let is_signed = tiler.traits().envelope == Envelope::SignedValue && outputs > 2;
        for totals in &mut totals[..1 + usize::from(is_signed)] {
            totals.clear();
            memory::reserve(totals, originals.len() * width)?;
            totals.resize(originals.len() * width, 0.0);
        }
        for columns in pieces(0..self.panel.len, tiler.traits().width) {
            for rows in pieces(0..originals.len(), TILE_ROWS) {
                let (first, extent) =
                    (rows.start * width, Extent { originals, rows, columns: columns.clone() });
                let tile = tiler.tile((loaded, &self.panel), extent, buffer)?;
                self.reduce(tile, &columns, &mut totals[0][first..]);
                if is_signed {
                    tile.iter_mut().for_each(|value| *value = Real::of((*value).into().abs()));
                    self.reduce(tile, &columns, &mut totals[1][first..]);
                }
                pool.map_or(Ok(()), |pool| tiler.between_tiles(pool))?;
            }
        }
        let functions = self.offsets.len();
        let results =
            out.values.chunks_exact_mut(functions).zip(out.bounds.chunks_exact_mut(functions));
        for (row, (values, bounds)) in results.enumerate() {
            let error = tiler.error(loaded, row);
            let moved = self.displaced.map_or(0.0, |sum| sum.at(tiler.displacement(loaded, row)));
            out.roundings[row] = self.bound.rounding(error);
            // Each segment's last total becomes its bound.
            for (at, segment) in (row * width + outputs - 1..).step_by(outputs).zip(&self.segments)
            {
                let summed = totals[usize::from(is_signed)][at];
                totals[0][at] =
                    self.bound.of(error, self.bound.mass(segment.clone(), error, summed));
            }
            let of = |segment: usize| &totals[0][row * width + segment * outputs..][..outputs];
            if self.segments.len() == 1 {
                values
                    .iter_mut()
                    .zip(of(0).iter().zip(&self.offsets))
                    .for_each(|(to, (sum, b))| *to = sum + b);
                bounds.fill(of(0)[outputs - 1] + moved);
                continue;
            }
            let functions = values.iter_mut().zip(bounds).zip(&self.offsets);
            for ((first, second), ((value, bound), offset)) in
                pairs(self.segments.len()).zip(functions)
            {
                *value = of(first)[second - 1] + of(second)[first] + offset;
                *bound = of(first)[outputs - 1] + of(second)[outputs - 1] + moved;
            }
        }
        Ok(())
    }
}
