//! The rows that an engine is fitted to, and where it finds them.

use crate::Result;
use crate::base::memory;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::data::{Data, Row};
use crate::kernel::Kernel;
use crate::kernel::plain::PlainKernel;

/// A kernel, and the training rows or a model's support vectors. The rows decide how values are
/// computed, and so their rounding, but never what they are.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    /// With every parameter resolved.
    pub kernel: &'a Kernel,
    pub data: &'a Data<'a>,
    /// The rows of `data` that count.
    pub rows: &'a [usize],
    pub statistics: &'a Statistics,
    pub scaling: &'a Scaling,
}

impl<'a> Reference<'a> {
    /// Up to `count` of the rows, evenly spread.
    pub fn spread(self, count: usize) -> Vec<Row<'a>> {
        let step = self.rows.len().div_ceil(count).max(1);
        self.rows.iter().step_by(step).map(|&row| self.data.row(row)).collect()
    }

    pub fn plain(self) -> PlainKernel {
        let (kernel, scaling) = (self.kernel.clone(), self.scaling.clone());
        PlainKernel { kernel, scaling, columns: self.data.columns() }
    }
}

/// An engine's rows, by number. Those of other ranks are copies.
pub trait Store: Sync {
    fn row(&self, row: usize) -> Row<'_>;

    fn pick(&self, rows: &[usize]) -> Result<Vec<Row<'_>>> {
        memory::collect(rows.iter().map(|&row| self.row(row)))
    }
}

impl Store for Data<'_> {
    fn row(&self, row: usize) -> Row<'_> {
        Row { is_reference: true, ..Data::row(self, row) }
    }
}
