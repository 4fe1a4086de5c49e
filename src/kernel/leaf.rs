//! The parts of a kernel that produce values, as opposed to combining them.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::simd::{PADDING, Real, padded};
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::kernel::builtin::{Builtin, Packed};
use crate::kernel::callback::{Function, given};
use crate::kernel::features::{FeatureScratch, Features};
use crate::kernel::formula::Formula;
use crate::kernel::lattice::{self, Lattice, Strips};
use crate::kernel::lists::LIST_ROWS;
use crate::kernel::space::Lines;

pub enum Leaf {
    /// With the features that it sees, unless it sees the stored rows.
    Builtin(Box<Builtin>, Option<Features>),
    /// The RBF kernel among reference rows.
    Lattice(Box<Lattice>),
    /// The caller fills blocks, from these features or else from objects' numbers.
    Callback(Function, Option<Features>),
    /// The rows are the kernel's values.
    Precomputed,
    /// `f(x) f(z)`, where f is the only feature.
    Outer(Features),
    /// `1 / √(k(x, x) k(z, z))`, for a kernel over earlier leaves.
    InverseNorms(Formula),
}

/// Some rows, as one leaf needs them.
#[derive(Default)]
pub struct Prepared<T> {
    pub lines: Lines<T>,
    features: Vec<f64>,
    ids: Vec<usize>,
    levels: lattice::Lines,
}

/// The rows of a tile's columns, as one leaf needs them.
pub enum LeafPanel<T> {
    Packed(Packed<T>),
    Strips(Strips),
    Plain(Prepared<T>),
}

#[derive(Default)]
pub struct Scratch {
    features: FeatureScratch,
    lines: Lines<f64>,
}

/// Which tile to fill.
#[derive(Clone)]
pub struct Extent<'a> {
    /// The loaded rows as they were given, of which the tile has `rows`.
    pub originals: &'a [Row<'a>],
    pub rows: Range<usize>,
    /// It starts at a multiple of the padding.
    pub columns: Range<usize>,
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
            Self::Lattice(lattice) => lattice.cost(),
            Self::Callback(..) | Self::Precomputed => 200,
            Self::Outer(_) | Self::InverseNorms(_) => 4,
        }
    }

    /// The columns that a tile is best with. A callback gets few, large calls.
    pub fn tile_width(&self) -> usize {
        match self {
            Self::Builtin(builtin, _) => builtin.tile_width(),
            Self::Lattice(_) => 2 * PADDING,
            Self::Callback(..) | Self::Precomputed => LIST_ROWS,
            Self::Outer(_) | Self::InverseNorms(_) => PADDING,
        }
    }

    /// Makes room for any one row.
    pub fn reserve<T>(&self, prepared: &mut Prepared<T>, scratch: &mut Scratch) -> Result<()> {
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
        prepared: &mut Prepared<T>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        prepared.lines.clear();
        prepared.features.clear();
        prepared.ids.clear();
        if let Self::Builtin(builtin, features) = self {
            return push(builtin, features, rows, &mut prepared.lines, &mut scratch.features);
        }
        if let Self::Lattice(lattice) = self {
            lattice.load(rows, &mut prepared.levels);
            return Ok(());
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
                    let squared = kernel.diagonal(leaves, row, scratch)?;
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
        if let Self::Lattice(lattice) = self {
            return lattice.pack(rows, pool).map(LeafPanel::Strips);
        }
        let Self::Builtin(builtin, features) = self else {
            let mut prepared = Prepared::default();
            self.load(leaves, rows, &mut prepared, &mut Scratch::default())?;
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
        left: &Prepared<T>,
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
            (Self::Lattice(lattice), LeafPanel::Strips(right)) => {
                lattice.fill(&left.levels, rows, right, columns, out, values)
            }
            (Self::Callback(function, features), LeafPanel::Plain(right)) => {
                let width = features.as_ref().map_or(0, Features::width);
                values.clear();
                values.resize(rows.len() * columns.len(), f64::NAN);
                call(
                    function,
                    width,
                    [left.side(rows, width), right.side(columns.clone(), width)],
                    values,
                )?;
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
    pub fn diagonal(&self, row: Row<'_>, scratch: &mut Scratch) -> Result<f64> {
        match self {
            Self::Builtin(builtin, features) => {
                builtin.diagonal(seen(features, row, &mut scratch.features)?, &mut scratch.lines)
            }
            Self::Callback(function, features) => {
                let features = features
                    .as_ref()
                    .map_or(Ok(&[][..]), |features| features.of(row, &mut scratch.features))?;
                let mut value = [f64::NAN];
                call(function, features.len(), [(&[row.id], features); 2], &mut value)
                    .map(|()| value[0])
            }
            Self::Lattice(_) => Ok(1.0),
            Self::Outer(features) => Ok(features.of(row, &mut scratch.features)?[0].powi(2)),
            Self::Precomputed | Self::InverseNorms(_) => bail!(
                InvalidOption,
                "a precomputed kernel cannot be normalized, as new rows do not bring k(x, x); normalize the matrices first"
            ),
        }
    }

    /// How large the terms are that `row` brings to a built-in kernel; 0 for any other.
    pub fn size(&self, row: Row<'_>, scratch: &mut Scratch) -> Result<f64> {
        match self {
            Self::Builtin(builtin, features) => {
                builtin.size(seen(features, row, &mut scratch.features)?, &mut scratch.lines)
            }
            _ => Ok(0.0),
        }
    }
}

/// One side of a block: its rows' numbers and their features.
type Side<'a> = (&'a [usize], &'a [f64]);

impl<T> Prepared<T> {
    fn side(&self, rows: Range<usize>, width: usize) -> Side<'_> {
        (&self.ids[rows.clone()], &self.features[rows.start * width..rows.end * width])
    }
}

/// Has the caller fill a block, and checks it.
fn call(
    function: &Function,
    width: usize,
    [left, right]: [Side<'_>; 2],
    values: &mut [f64],
) -> Result<()> {
    const SHAPED: &str = "blocks are sized from their rows";
    let out = ArrayViewMut2::from_shape((left.0.len(), right.0.len()), values).expect(SHAPED);
    match function {
        Function::Rows(fill) => {
            let [left, right] = [left, right].map(|(ids, features)| {
                ArrayView2::from_shape((ids.len(), width), features).expect(SHAPED)
            });
            given(fill)?(left, right, out)?;
        }
        Function::Objects(fill) => given(fill)?(left.0, right.0, out)?,
        Function::Outer(_) | Function::Features(_) => {
            unreachable!("these are features, and fill no block")
        }
    }
    if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
        let (row, column) = (left.0[at / right.0.len()], right.0[at % right.0.len()]);
        bail!(
            Callback,
            "the kernel's callback gave {} for row {row} and row {column} (counting from 0), which is not a finite number",
            values[at]
        );
    }
    Ok(())
}
