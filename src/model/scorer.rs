//! A model's functions, laid out for evaluation.
//!
//! The support vectors are packed once, and new rows meet them in tiles from which all functions are
//! summed. The layout, the centre and the precision depend on the model alone, never on the rows that
//! are scored together.

use std::ops::Range;

use crate::Result;
use crate::base::memory::Buffer;
use crate::base::options;
use crate::base::ranges::pieces;
use crate::base::simd::{Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::kernel::evaluator::{Evaluator, Extent, Loaded, Panel, Reference, TILE_ROWS, Tiles};
use crate::kernel::input::Input;
use crate::model::linear::Weights;
use crate::model::reduce::{OUTPUT_PADDING, Reduce};
use crate::model::{Expansion, Parts, pairs};

/// Below this much work for a row, single precision is not worth trying.
const SMALL: Work = 1 << 12;

/// The support vectors on which single precision is tried.
const PROBES: usize = 32;

pub enum Scorer {
    Linear(Weights),
    Single(Box<Evaluator>, Tiled<f32>),
    Double(Box<Evaluator>, Tiled<f64>),
}

pub struct Tiled<T> {
    panel: Panel<T>,
    coefficients: Buffer<T>,
    segments: Vec<Range<usize>>,
}

/// One thread's working memory.
#[derive(Default)]
pub struct Workspace {
    single: Room<f32>,
    double: Room<f64>,
}

#[derive(Default)]
struct Room<T> {
    loaded: Loaded<T>,
    tiles: Tiles<T>,
    /// Rows × segments × columns of the coefficients.
    totals: Vec<f64>,
}

impl Scorer {
    /// Uses `f32` values, unless `exact`, if on the support vectors they change no score by more than a
    /// quarter of the fit's tolerance.
    pub fn new(parts: &Parts, exact: bool, pool: Pool<'_>) -> Result<Self> {
        if parts.kernel.is_linear() && Weights::are_compact(parts) && Weights::are_precise(parts) {
            return Weights::of(parts).map(Self::Linear);
        }
        let (expansion, input) = (&parts.expansion, Input::of(&parts.kernel)?);
        let (data, rows) = (&expansion.vectors, &(0..expansion.indices.len()).collect::<Vec<_>>());
        let reference = Reference {
            data,
            rows,
            statistics: &input.statistics(data, rows, None)?,
            scaling: &parts.scaling,
        };
        let evaluator = Box::new(Evaluator::new(&parts.kernel, reference, pool)?);
        let vectors = data.pick(rows);

        // Values that the caller computes cost the same in either precision.
        let may_gain = input == Input::Features
            && !parts.kernel.has_callbacks()
            && rows.len() * evaluator.cost() >= SMALL;
        if may_gain && !exact && evaluator.relative_error::<f32>() <= 1e-4 {
            let single = Tiled::new(&evaluator, expansion, &vectors, pool)?;
            let probes = data.pick(&evaluator.probes(rows, PROBES));
            if single.is_within(
                parts.settings.get(options::TOLERANCE) / 4.0,
                &evaluator,
                expansion,
                &probes,
                pool,
            )? {
                return Ok(Self::Single(evaluator, single));
            }
        }
        let double = Tiled::new(&evaluator, expansion, &vectors, pool)?;
        Ok(Self::Double(evaluator, double))
    }

    /// Working memory in which one row at a time needs no more.
    pub fn workspace(&self) -> Result<Workspace> {
        let mut workspace = Workspace::default();
        match self {
            Self::Linear(_) => {}
            Self::Single(evaluator, tiled) => workspace.single = tiled.room(evaluator)?,
            Self::Double(evaluator, tiled) => workspace.double = tiled.room(evaluator)?,
        }
        Ok(workspace)
    }

    /// Writes each function's value at each of `rows`.
    pub fn values(
        &self,
        expansion: &Expansion,
        rows: &[Row<'_>],
        workspace: &mut Workspace,
        out: &mut [f64],
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        match self {
            Self::Linear(weights) => {
                rows.iter()
                    .zip(out.chunks_exact_mut(expansion.offsets.len()))
                    .for_each(|(&row, out)| weights.values(row, out));
                Ok(())
            }
            Self::Single(evaluator, tiled) => {
                tiled.values(evaluator, expansion, rows, &mut workspace.single, out, pool)
            }
            Self::Double(evaluator, tiled) => {
                tiled.values(evaluator, expansion, rows, &mut workspace.double, out, pool)
            }
        }
    }
}

/// The numbers that each support vector's coefficients take.
fn packed_width(outputs: usize) -> usize {
    if outputs == 1 { 1 } else { outputs.next_multiple_of(OUTPUT_PADDING) }
}

impl<T: Real> Tiled<T> {
    fn new(
        evaluator: &Evaluator,
        expansion: &Expansion,
        vectors: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<Self> {
        let width = packed_width(expansion.coefficients.ncols());
        let mut coefficients = Buffer::zeroed(padded(vectors.len()) * width)?;
        for (packed, given) in
            coefficients.chunks_exact_mut(width).zip(expansion.coefficients.outer_iter())
        {
            packed.iter_mut().zip(given).for_each(|(packed, &given)| *packed = T::of(given));
        }
        Ok(Self {
            panel: evaluator.pack(vectors, pool)?,
            coefficients,
            segments: expansion.segments(),
        })
    }

    fn room(&self, evaluator: &Evaluator) -> Result<Room<T>> {
        let (loaded, tiles) = evaluator.room_for_a_row()?;
        let width = self.coefficients.len() / padded(self.panel.len).max(1);
        Ok(Room {
            loaded,
            tiles,
            totals: Vec::with_capacity(self.segments.len() * width.max(self.segments.len())),
        })
    }

    fn values(
        &self,
        evaluator: &Evaluator,
        expansion: &Expansion,
        originals: &[Row<'_>],
        room: &mut Room<T>,
        out: &mut [f64],
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        let outputs = expansion.coefficients.ncols();
        let totals_stride = self.segments.len() * outputs;
        room.totals.clear();
        room.totals.resize(originals.len() * totals_stride, 0.0);
        evaluator.load(originals, &mut room.loaded)?;
        for columns in pieces(0..self.panel.len, evaluator.tile_width()) {
            let first = self.segments.partition_point(|segment| segment.end <= columns.start);
            for rows in pieces(0..originals.len(), TILE_ROWS) {
                let totals = &mut room.totals[rows.start * totals_stride..];
                let extent = Extent { originals, rows, columns: columns.clone() };
                let tile = evaluator.fill(&room.loaded, &self.panel, extent, &mut room.tiles)?;
                for (index, segment) in self
                    .segments
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take_while(|(_, segment)| segment.start < columns.end)
                {
                    let (start, end) =
                        (segment.start.max(columns.start), segment.end.min(columns.end));
                    evaluator.arch.dispatch(Reduce {
                        tile,
                        stride: padded(columns.len()),
                        columns: start - columns.start..end - columns.start,
                        coefficients: &self.coefficients[start * packed_width(outputs)..],
                        outputs,
                        totals: &mut totals[index * outputs..],
                        totals_stride,
                    });
                }
                pool.map_or(Ok(()), |pool| evaluator.between_tiles(pool))?;
            }
        }
        for (totals, out) in room
            .totals
            .chunks_exact(totals_stride)
            .zip(out.chunks_exact_mut(expansion.offsets.len()))
        {
            combine(totals, self.segments.len(), &expansion.offsets, out);
        }
        Ok(())
    }

    /// Whether the values at `probes` are within `tolerance` of those in `f64`.
    fn is_within(
        &self,
        tolerance: f64,
        evaluator: &Evaluator,
        expansion: &Expansion,
        probes: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<bool> {
        let (outputs, functions) = (expansion.coefficients.ncols(), expansion.offsets.len());
        let probes = &probes[..probes.len().min((1 << 22) / functions).max(1)];
        let mut values = vec![0.0; probes.len() * functions];
        self.values(evaluator, expansion, probes, &mut Room::default(), &mut values, None)?;

        let panel = evaluator.pack::<f64>(probes, pool)?;
        let exact = evaluator.pool(pool).map(
            self.segments.iter(),
            self.panel.len * evaluator.cost() * 4 * PROBES,
            |pool, (), segment| {
                let vectors: Vec<Row<'_>> =
                    segment.clone().map(|vector| expansion.vectors.row(vector)).collect();
                let mut totals = ndarray::Array2::zeros((outputs, probes.len()));
                let coefficients = expansion.coefficients.slice(ndarray::s![segment.clone(), ..]);
                evaluator
                    .add(&vectors, coefficients, &panel, totals.view_mut(), pool)
                    .map(|()| totals)
            },
        )?;
        let mut expected = vec![0.0; functions];
        Ok(values.chunks_exact(functions).enumerate().all(|(probe, values)| {
            let totals: Vec<f64> =
                exact.iter().flat_map(|totals| totals.column(probe).into_iter().copied()).collect();
            combine(&totals, self.segments.len(), &expansion.offsets, &mut expected);
            // Scores that are all tiny must keep their signs too.
            let size = expected
                .iter()
                .zip(&expansion.offsets)
                .fold(0.0, |size, (value, offset)| f64::max(size, value.abs() + offset.abs()));
            values.iter().zip(&expected).all(|(value, expected)| {
                (value - expected).abs() <= tolerance * (1e3 * size).min(1.0)
            })
        }))
    }
}

/// From each segment's totals to the functions' values.
fn combine(totals: &[f64], segments: usize, offsets: &[f64], out: &mut [f64]) {
    if segments == 1 {
        out.iter_mut()
            .zip(totals.iter().zip(offsets))
            .for_each(|(out, (total, offset))| *out = total + offset);
        return;
    }
    for ((first, second), (out, offset)) in pairs(segments).zip(out.iter_mut().zip(offsets)) {
        *out = totals[first * (segments - 1) + second - 1]
            + totals[second * (segments - 1) + first]
            + offset;
    }
}
