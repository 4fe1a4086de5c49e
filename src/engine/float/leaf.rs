//! The parts of a kernel that produce values, as opposed to combining them.

use std::ops::Range;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::simd::{PADDING, Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::bound::RowError;
use crate::engine::float::algebra::Algebra;
use crate::engine::float::alignments::{Alignments, EncodedStrings};
use crate::engine::float::builtin::{Builtin, Packed};
use crate::engine::float::lists::LIST_ROWS;
use crate::engine::float::space::Lines;
use crate::engine::float::subsequences::{SubsequenceWeights, WeightScratch};
use crate::engine::float::substrings::{Vocabulary, WordScratch};
use crate::engine::tiled::Extent;
use crate::kernel::callback::{Callback, Side};
use crate::kernel::features::{FeatureScratch, Features};

pub enum Leaf {
    Builtin(Box<Builtin>, RowView),
    /// A string kernel that has no explicit features.
    Alignments(Alignments),
    /// The caller fills blocks, from these features or else from objects' numbers.
    Callback(Callback, Option<Features>),
    /// The rows are the kernel's values.
    Precomputed,
    /// `f(x) f(z)`, where f is the only feature.
    Outer(Features),
    /// `1 / √(k(x, x) k(z, z))`, for a kernel over earlier leaves.
    InverseNorms(Algebra),
}

/// What a built-in kernel sees of a row.
pub enum RowView {
    Stored,
    Features(Features),
    /// The counts of its string's words.
    Words(Box<Vocabulary>),
    Subsequences(Box<SubsequenceWeights>),
}

/// Some rows, as one leaf needs them.
#[derive(Default)]
pub struct LeafRows<T> {
    pub lines: Lines<T>,
    features: Vec<f64>,
    ids: Vec<usize>,
    encoded: EncodedStrings,
    /// What its view adds to each row's relative error, if anything.
    blurs: Vec<f64>,
}

/// The rows of a tile's columns, as one leaf needs them.
pub enum LeafPanel<T> {
    Packed(Packed<T>),
    Plain(LeafRows<T>),
}

#[derive(Default)]
pub struct LeafScratch {
    view: ViewScratch,
    lines: Lines<f64>,
}

#[derive(Default)]
pub struct ViewScratch {
    features: FeatureScratch,
    words: WordScratch,
    weights: WeightScratch,
}

impl RowView {
    pub fn of<'a>(&'a self, row: Row<'a>, scratch: &'a mut ViewScratch) -> Result<Row<'a>> {
        let seen = match self {
            Self::Stored => return Ok(row),
            Self::Features(features) => Row::dense(features.of(row, &mut scratch.features)?),
            Self::Words(vocabulary) => vocabulary.counts(row, &mut scratch.words)?,
            Self::Subsequences(weights) => weights.of(row, &mut scratch.weights)?,
        };
        Ok(Row { id: row.id, ..seen })
    }
}

/// Appends `rows` to `lines`, as a built-in kernel with this `view` sees them.
fn push<T: Real>(
    builtin: &Builtin,
    view: &RowView,
    rows: &[Row<'_>],
    lines: &mut Lines<T>,
    scratch: &mut ViewScratch,
) -> Result<()> {
    match view {
        RowView::Stored => builtin.push(rows, lines),
        _ => rows.iter().try_for_each(|&row| builtin.push(&[view.of(row, scratch)?], lines)),
    }
}

impl Leaf {
    /// The work of one value. A callback's is unknown, and guessed to be high.
    pub fn cost(&self) -> Work {
        match self {
            Self::Builtin(builtin, _) => builtin.cost(),
            Self::Alignments(alignments) => alignments.cost(),
            Self::Callback(..) | Self::Precomputed => 200,
            Self::Outer(_) | Self::InverseNorms(_) => 4,
        }
    }

    /// The columns that a tile is best with. A callback gets few, large calls.
    pub fn tile_width(&self) -> usize {
        match self {
            Self::Builtin(builtin, _) => builtin.tile_width(),
            Self::Callback(..) | Self::Precomputed => LIST_ROWS,
            Self::Alignments(_) | Self::Outer(_) | Self::InverseNorms(_) => PADDING,
        }
    }

    /// Makes room for any one row of numbers.
    pub fn reserve<T>(&self, prepared: &mut LeafRows<T>, scratch: &mut LeafScratch) -> Result<()> {
        prepared.lines.offsets.reserve(1);
        prepared.ids.reserve(1);
        match self {
            Self::Builtin(builtin, view) => {
                builtin.reserve(&mut prepared.lines)?;
                builtin.reserve(&mut scratch.lines)?;
                let RowView::Features(features) = view else { return Ok(()) };
                features.reserve(&mut scratch.view.features)
            }
            _ => Ok(()),
        }
    }

    /// Replaces what is `prepared` with `rows`. `leaves` are all of the kernel's.
    pub fn load<T: Real>(
        &self,
        leaves: &[Self],
        rows: &[Row<'_>],
        prepared: &mut LeafRows<T>,
        scratch: &mut LeafScratch,
    ) -> Result<()> {
        prepared.lines.clear();
        prepared.features.clear();
        prepared.ids.clear();
        if let Self::Builtin(_, RowView::Subsequences(weights)) = self {
            let bytes = rows.iter().map(|row| row.string.map_or(0, str::len));
            prepared.blurs = memory::collect(bytes.map(|bytes| weights.error(bytes)))?;
        }
        if let Self::Builtin(builtin, view) = self {
            return push(builtin, view, rows, &mut prepared.lines, &mut scratch.view);
        }
        if let Self::Alignments(alignments) = self {
            return alignments.load(rows, &mut prepared.encoded);
        }
        for &row in rows {
            match self {
                Self::Callback(_, Some(features)) => {
                    memory::reserve(&mut prepared.features, features.width())?;
                    prepared
                        .features
                        .extend_from_slice(features.of(row, &mut scratch.view.features)?);
                    prepared.ids.push(row.id);
                }
                Self::Outer(features) => prepared
                    .lines
                    .offsets
                    .push(T::of(features.of(row, &mut scratch.view.features)?[0])),
                Self::InverseNorms(kernel) => {
                    let squared =
                        kernel.diagonal(&mut |leaf| leaves[leaf].diagonal(row, scratch))?;
                    ensure!(
                        squared.is_finite() && squared >= 0.0,
                        Numerical,
                        "the kernel cannot be normalized: k(x, x) is {squared} for row {} (counting from 0)",
                        row.id
                    );
                    prepared.lines.offsets.push(T::of(if squared > 0.0 {
                        1.0 / squared.sqrt()
                    } else {
                        0.0
                    }));
                }
                _ => prepared.ids.push(row.id),
            }
        }
        Ok(())
    }

    pub fn pack<T: Real>(
        &self,
        leaves: &[Self],
        rows: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<LeafPanel<T>> {
        let Self::Builtin(builtin, view) = self else {
            let mut prepared = LeafRows::default();
            self.load(leaves, rows, &mut prepared, &mut LeafScratch::default())?;
            return Ok(LeafPanel::Plain(prepared));
        };
        let load = |range: Range<usize>, lines: &mut Lines<T>| {
            push(builtin, view, &rows[range], lines, &mut ViewScratch::default())
        };
        builtin.pack(rows.len(), &load, pool).map(LeafPanel::Packed)
    }

    /// Fills `out`, whose rows are padded. `values` is scratch.
    pub fn fill<T: Real>(
        &self,
        left: &LeafRows<T>,
        right: &LeafPanel<T>,
        extent: Extent<'_>,
        out: &mut [T],
        values: &mut Vec<f64>,
    ) -> Result<()> {
        let Extent { originals, rows, columns } = extent;
        let stride = padded(columns.len());
        match (self, right) {
            (Self::Builtin(builtin, _), LeafPanel::Packed(right)) => {
                builtin.fill(&left.lines, rows, right, columns, out)
            }
            (Self::Callback(..) | Self::Alignments(_), LeafPanel::Plain(right)) => {
                values.clear();
                values.resize(rows.len() * columns.len(), f64::NAN);
                self.fill_doubles([(left, rows), (right, columns.clone())], values)?;
                for (out, values) in
                    out.chunks_exact_mut(stride).zip(values.chunks_exact(columns.len()))
                {
                    out.iter_mut().zip(values).for_each(|(out, &value)| *out = T::of(value));
                }
            }
            (Self::Precomputed, LeafPanel::Plain(right)) => {
                for (out, row) in out.chunks_exact_mut(stride).zip(&originals[rows]) {
                    out.iter_mut()
                        .zip(&right.ids[columns.clone()])
                        .for_each(|(out, &id)| *out = T::of(row.get(id)));
                }
            }
            (Self::Outer(_) | Self::InverseNorms(_), LeafPanel::Plain(right)) => {
                for (out, &a) in out.chunks_exact_mut(stride).zip(&left.lines.offsets[rows]) {
                    out.iter_mut()
                        .zip(&right.lines.offsets[columns.clone()])
                        .for_each(|(out, &b)| *out = a * b);
                }
            }
            _ => unreachable!("a panel is packed by the leaf that reads it"),
        }
        Ok(())
    }

    /// The values between two `sides`, for a leaf that computes them in `f64` with no padding.
    fn fill_doubles<T>(
        &self,
        sides: [(&LeafRows<T>, Range<usize>); 2],
        values: &mut [f64],
    ) -> Result<()> {
        match self {
            Self::Callback(callback, features) => {
                let width = features.as_ref().map_or(0, Features::width);
                callback.fill(sides.map(|(all, rows)| all.side(rows, width)), values)
            }
            Self::Alignments(alignments) => {
                alignments.fill(sides.map(|(all, rows)| (&all.encoded, rows)), values)
            }
            _ => unreachable!("the others fill tiles"),
        }
    }

    /// `k(x, x)`.
    pub fn diagonal(&self, row: Row<'_>, scratch: &mut LeafScratch) -> Result<f64> {
        match self {
            Self::Builtin(builtin, view) => {
                builtin.diagonal(view.of(row, &mut scratch.view)?, &mut scratch.lines)
            }
            Self::Alignments(alignments) => alignments.own(row),
            Self::Callback(callback, features) => {
                let features = features
                    .as_ref()
                    .map_or(Ok(&[][..]), |features| features.of(row, &mut scratch.view.features))?;
                let mut value = [f64::NAN];
                callback.fill([(&[row.id], features); 2], &mut value).map(|()| value[0])
            }
            Self::Outer(features) => Ok(features.of(row, &mut scratch.view.features)?[0].powi(2)),
            Self::Precomputed | Self::InverseNorms(_) => bail!(
                InvalidOption,
                "a precomputed kernel cannot be normalized, as new rows do not bring k(x, x); normalize the matrices first"
            ),
        }
    }

    /// What one of the `loaded` rows brings to the error of this leaf's values. The caller's own values
    /// are taken as exact, and their size is unknown.
    pub fn error<T: Real>(&self, loaded: &LeafRows<T>, row: usize) -> RowError {
        match self {
            Self::Builtin(builtin, _) => {
                let error = builtin.error(&loaded.lines, row);
                RowError {
                    relative: error.relative + loaded.blurs.get(row).unwrap_or(&0.0),
                    ..error
                }
            }
            Self::Alignments(alignments) => {
                let error = alignments.error(&loaded.encoded, row);
                RowError { relative: error.relative + T::EPSILON / 2.0, ..error }
            }
            Self::Callback(..) | Self::Precomputed => RowError { magnitude: 1.0, relative: 0.0 },
            Self::Outer(_) | Self::InverseNorms(_) => RowError {
                magnitude: loaded.lines.offsets[row].into().abs(),
                relative: 2.0 * T::EPSILON,
            },
        }
    }
}

impl<T> LeafRows<T> {
    fn side(&self, rows: Range<usize>, width: usize) -> Side<'_> {
        (&self.ids[rows.clone()], &self.features[rows.start * width..rows.end * width])
    }
}
