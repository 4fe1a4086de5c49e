//! The way from a stored row to the dense features that a callback or a mapped kernel sees.

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::data::Row;
use crate::data::scaling::{Affine, Scaling};
use crate::kernel::callback::{Function, given};
use crate::kernel::definition::Map;

/// Scaling, and then feature maps in order.
pub struct Features {
    scaling: Vec<Affine>,
    /// Whether a column past the training width would be lost, and not just scaled to 0.
    keeps_unseen: bool,
    maps: Vec<Map>,
    width: usize,
}

/// The input and output of each step in turn.
#[derive(Default)]
pub struct FeatureScratch([Vec<f64>; 2]);

impl Map {
    /// The number of features that this makes from `width`.
    pub fn output_width(&self, width: usize) -> Result<usize> {
        match self {
            Self::Columns(columns) => match columns.iter().find(|&&column| column >= width) {
                Some(column) => bail!(
                    InvalidOption,
                    "the kernel chooses column {} (counting from 1), but there are {width}",
                    column + 1
                ),
                None => Ok(columns.len()),
            },
            Self::Matrix(matrix) => {
                ensure!(
                    matrix.ncols() == width,
                    InvalidOption,
                    "the kernel's matrix has {} columns, but the rows have {width}",
                    matrix.ncols()
                );
                Ok(matrix.nrows())
            }
            Self::Callback(_, width) => Ok(*width),
        }
    }

    fn apply(&self, row: usize, from: &[f64], to: &mut Vec<f64>) -> Result<()> {
        to.clear();
        match self {
            Self::Columns(columns) => to.extend(columns.iter().map(|&column| from[column])),
            Self::Matrix(matrix) => {
                to.extend(matrix.outer_iter().map(|weights| weights.dot(&ndarray::aview1(from))))
            }
            Self::Callback(callback, width) => {
                memory::reserve(to, *width)?;
                to.resize(*width, f64::NAN);
                if let Function::Features(function) | Function::Outer(function) = &callback.function
                {
                    given(function)?(from, to)?;
                }
                if let Some(value) = to.iter().find(|value| !value.is_finite()) {
                    bail!(
                        Callback,
                        "the kernel's callback gave {value} for row {row} (counting from 0), which is not a finite number"
                    );
                }
            }
        }
        Ok(())
    }
}

impl Features {
    pub fn new(scaling: &Scaling, columns: usize, maps: &[Map]) -> Result<Self> {
        let width = maps.iter().try_fold(columns, |width, map| map.output_width(width))?;
        let mut by_column = memory::with_capacity(columns)?;
        by_column.extend((0..columns).map(|column| scaling.column(column)));
        let keeps_unseen = scaling.keeps_others() && !matches!(maps.first(), Some(Map::Columns(_)));
        Ok(Self { scaling: by_column, keeps_unseen, maps: maps.to_vec(), width })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Makes room for every step.
    pub fn reserve(&self, scratch: &mut FeatureScratch) -> Result<()> {
        let (mut width, mut widest) = (self.scaling.len(), self.scaling.len());
        for map in &self.maps {
            width = map.output_width(width)?;
            widest = widest.max(width);
        }
        scratch.0.iter_mut().try_for_each(|step| memory::reserve(step, widest))
    }

    /// The features of `row`.
    pub fn of<'s>(&self, row: Row<'_>, scratch: &'s mut FeatureScratch) -> Result<&'s [f64]> {
        let [current, next] = &mut scratch.0;
        current.clear();
        memory::reserve(current, self.scaling.len())?;
        current.extend(self.scaling.iter().map(|map| map.apply(0.0)));
        let mut lost = None;
        row.for_each(|column, value| match self.scaling.get(column) {
            Some(map) => current[column] = map.apply(value),
            None if value != 0.0 && self.keeps_unseen => lost = Some(column),
            None => {}
        });
        if let Some(column) = lost {
            bail!(
                InvalidData,
                "row {} uses column {column} (both counting from 0), but the kernel takes {} columns",
                row.id,
                self.scaling.len()
            );
        }
        for map in &self.maps {
            map.apply(row.id, current, next)?;
            std::mem::swap(current, next);
        }
        Ok(current)
    }
}
