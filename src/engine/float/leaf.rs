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
use crate::engine::float::builtin::{Builtin, Packed};
use crate::engine::float::lists::LIST_ROWS;
use crate::engine::float::space::Lines;
use crate::engine::tiled::Extent;
use crate::kernel::callback::{Function, Side};
use crate::kernel::features::{FeatureScratch, Features};

pub enum Leaf {
    /// With the features that it sees, unless it sees the stored rows.
    Builtin(Box<Builtin>, Option<Features>),
    /// The caller fills blocks, from these features or else from objects' numbers.
    Callback(Function, Option<Features>),
    /// The rows are the kernel's values.
    Precomputed,
    /// `f(x) f(z)`, where f is the only feature.
    Outer(Features),
    /// `1 / √(k(x, x) k(z, z))`, for a kernel over earlier leaves.
    InverseNorms(Algebra),
}

/// Some rows, as one leaf needs them.
#[derive(Default)]
pub struct LeafRows<T> {
    pub lines: Lines<T>,
    features: Vec<f64>,
    ids: Vec<usize>,
}

/// The rows of a tile's columns, as one leaf needs them.
pub enum LeafPanel<T> {
    Packed(Packed<T>),
    Plain(LeafRows<T>),
}

#[derive(Default)]
pub struct LeafScratch {
    features: FeatureScratch,
    lines: Lines<f64>,
}

/// `row` as a built-in kernel behind `features` sees it.
fn seen<'a>(
    features: &Option<Features>,
    row: Row<'a>,
    scratch: &'a mut FeatureScratch,
) -> Result<Row<'a>> {
    features.as_ref().map_or(Ok(row), |features| Ok(Row::dense(features.of(row, scratch)?)))
}

/// Appends `rows` to `lines`, as a built-in kernel behind `features` sees them.
fn push<T: Real>(
    builtin: &Builtin,
    features: &Option<Features>,
    rows: &[Row<'_>],
    lines: &mut Lines<T>,
    scratch: &mut FeatureScratch,
) -> Result<()> {
    match features {
        None => builtin.push(rows, lines),
        Some(_) => {
            rows.iter().try_for_each(|&row| builtin.push(&[seen(features, row, scratch)?], lines))
        }
    }
}

impl Leaf {
    /// The work of one value. A callback's is unknown, and guessed to be high.
    pub fn cost(&self) -> Work {
        match self {
            Self::Builtin(builtin, _) => builtin.cost(),
            Self::Callback(..) | Self::Precomputed => 200,
            Self::Outer(_) | Self::InverseNorms(_) => 4,
        }
    }

    /// The columns that a tile is best with. A callback gets few, large calls.
    pub fn tile_width(&self) -> usize {
        match self {
            Self::Builtin(builtin, _) => builtin.tile_width(),
            Self::Callback(..) | Self::Precomputed => LIST_ROWS,
            Self::Outer(_) | Self::InverseNorms(_) => PADDING,
        }
    }

    /// Makes room for any one row.
    pub fn reserve<T>(&self, prepared: &mut LeafRows<T>, scratch: &mut LeafScratch) -> Result<()> {
        prepared.lines.offsets.reserve(1);
        prepared.ids.reserve(1);
        match self {
            Self::Builtin(builtin, features) => {
                builtin.reserve(&mut prepared.lines)?;
                builtin.reserve(&mut scratch.lines)?;
                features.iter().try_for_each(|features| features.reserve(&mut scratch.features))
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
        if let Self::Builtin(builtin, features) = self {
            return push(builtin, features, rows, &mut prepared.lines, &mut scratch.features);
        }
        for &row in rows {
            match self {
                Self::Callback(_, Some(features)) => {
                    memory::reserve(&mut prepared.features, features.width())?;
                    prepared.features.extend_from_slice(features.of(row, &mut scratch.features)?);
                    prepared.ids.push(row.id);
                }
                Self::Outer(features) => {
                    prepared.lines.offsets.push(T::of(features.of(row, &mut scratch.features)?[0]))
                }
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
        let Self::Builtin(builtin, features) = self else {
            let mut prepared = LeafRows::default();
            self.load(leaves, rows, &mut prepared, &mut LeafScratch::default())?;
            return Ok(LeafPanel::Plain(prepared));
        };
        let load = |range: Range<usize>, lines: &mut Lines<T>| {
            push(builtin, features, &rows[range], lines, &mut FeatureScratch::default())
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
            (Self::Callback(function, features), LeafPanel::Plain(right)) => {
                let width = features.as_ref().map_or(0, Features::width);
                values.clear();
                values.resize(rows.len() * columns.len(), f64::NAN);
                function
                    .fill([left.side(rows, width), right.side(columns.clone(), width)], values)?;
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

    /// `k(x, x)`.
    pub fn diagonal(&self, row: Row<'_>, scratch: &mut LeafScratch) -> Result<f64> {
        match self {
            Self::Builtin(builtin, features) => {
                builtin.diagonal(seen(features, row, &mut scratch.features)?, &mut scratch.lines)
            }
            Self::Callback(function, features) => {
                let features = features
                    .as_ref()
                    .map_or(Ok(&[][..]), |features| features.of(row, &mut scratch.features))?;
                let mut value = [f64::NAN];
                function.fill([(&[row.id], features); 2], &mut value).map(|()| value[0])
            }
            Self::Outer(features) => Ok(features.of(row, &mut scratch.features)?[0].powi(2)),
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
            Self::Builtin(builtin, _) => builtin.error(&loaded.lines, row),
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
