//! Rows as points in a kernel's feature space, where the distance between two is the kernel metric
//! `√(k(x, x) − 2 k(x, z) + k(z, z))`.

use ndarray::Array2;

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::progress::Observer;
use crate::base::settings::Settings;
use crate::base::threads::{Pool, Work};
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::{FloatTiler, Panel, Products, Reference, check_gram};
use crate::kernel::Defaults;
use crate::kernel::input::Input;
use crate::{Data, Kernel, Result};

/// A squared distance may fall this far below 0, relative to its terms, before the kernel is blamed.
/// A precomputed kernel often has only six digits.
const ROUNDING: f64 = 1e-4;

pub struct Embedding<'a> {
    pub data: &'a Data<'a>,
    /// The rows of `data` that count. Everything else here goes by position among them.
    pub rows: Vec<usize>,
    kernel: Kernel,
    scaling: Scaling,
    statistics: Statistics,
    tiler: FloatTiler<f64>,
    /// Each row's `k(x, x)`.
    pub diagonal: Vec<f64>,
}

impl Kernel {
    /// The kernel metric `√(k(x, x) − 2 k(x, z) + k(z, z))` for each row of `left` with each row of
    /// `right`. Rounding blurs it by about 10⁻⁷ of `√k(x, x)`.
    ///
    /// A gamma that was left out takes its default from `right`, as in [`gram`](Self::gram).
    pub fn distances(&self, left: &Data<'_>, right: &Data<'_>) -> Result<Array2<f64>> {
        ensure!(
            !self.is_precomputed(),
            Unsupported,
            "a precomputed kernel has no distances, as its rows do not bring k(x, x)"
        );
        let mut matrix = self.gram(left, right)?;
        Embedding::run(self, right, None, |embedding, _| {
            let rows = memory::collect((0..left.rows()).map(|row| left.row(row)))?;
            let own = embedding.tiler.own_values(&rows)?;
            for ((i, j), value) in matrix.indexed_iter_mut() {
                *value = squared_distance(own[i], *value, embedding.diagonal[j])?.sqrt();
            }
            Ok(())
        })?;
        Ok(matrix)
    }
}

impl<'a> Embedding<'a> {
    /// `kernel` must have all its parameters.
    pub fn new(
        kernel: &Kernel,
        scaling: &Scaling,
        data: &'a Data<'a>,
        rows: Vec<usize>,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let input = Input::of_data(kernel, data)?;
        ensure!(!rows.is_empty(), InvalidData, "there are no rows");
        if input == Input::KernelValues {
            check_gram(data, &rows, pool)?;
        }
        let statistics = input.statistics(data, &rows, None)?;
        let tiler = FloatTiler::new(
            Reference { kernel, data, rows: &rows, statistics: &statistics, scaling },
            pool,
        )?;
        let (diagonal, kernel, scaling) =
            (tiler.diagonal(&data.pick(&rows)?, pool)?, kernel.clone(), scaling.clone());
        Ok(Self { data, rows, kernel, scaling, statistics, tiler, diagonal })
    }

    pub fn reference(&self) -> Reference<'_> {
        let Self { kernel, data, rows, statistics, scaling, .. } = self;
        Reference { kernel, data, rows, statistics, scaling }
    }

    /// Runs `job` on all of `data`, unscaled, with the defaults for what `kernel` leaves out.
    pub fn run<R>(
        kernel: &Kernel,
        data: &'a Data<'a>,
        observer: Option<Observer<'_>>,
        mut job: impl FnMut(&Self, Pool<'_>) -> Result<R>,
    ) -> Result<R> {
        let (input, rows) = (Input::of_data(kernel, data)?, memory::collect(0..data.rows())?);
        let statistics = input.statistics(data, &rows, None)?;
        let defaults = Defaults::of((data, &rows), &statistics, &Scaling::None);
        let kernel = kernel.resolve(&Settings::default(), defaults)?;
        Pool::run(None, work(data), observer, |pool| {
            job(&Self::new(&kernel, &Scaling::None, data, memory::copied(&rows)?, pool)?, pool)
        })
    }

    /// All the rows, ready for [`squared_distances`](Self::squared_distances).
    pub fn panel(&self, pool: Pool<'_>) -> Result<Panel<FloatTiler<f64>>> {
        self.tiler.panel(&self.data.pick(&self.rows)?, pool)
    }

    /// The squared distance from the row at `position` to each row.
    pub fn squared_distances(
        &self,
        position: usize,
        panel: &Panel<FloatTiler<f64>>,
        pool: Pool<'_>,
    ) -> Result<Vec<f64>> {
        let (row, mut values) =
            (self.data.row(self.rows[position]), memory::filled(0.0, self.rows.len())?);
        self.tiler.fill_rows(&[row], panel, &mut [&mut values], pool)?;
        for (value, &other) in values.iter_mut().zip(&self.diagonal) {
            *value = squared_distance(self.diagonal[position], *value, other)?;
        }
        Ok(values)
    }
}

/// About the work of comparing every row of `data` with a few hundred.
pub fn work(data: &Data<'_>) -> Work {
    (data.bulk() + 100 * data.rows()).saturating_mul(data.rows().min(256))
}

/// From `k(x, x)`, `k(x, z)` and `k(z, z)`. What rounding alone could have made counts as 0.
pub fn squared_distance(own: f64, between: f64, other: f64) -> Result<f64> {
    let (squared, size) = ((own - between) + (other - between), own.abs() + other.abs());
    if !squared.is_finite() {
        bail!(Numerical, "the kernel's values overflow; scale the data, or lower gamma or degree");
    }
    ensure!(
        squared >= -ROUNDING * size,
        InvalidData,
        "the kernel is not positive semi-definite on these rows, so it has no feature space: a squared distance comes to {squared:.3e}"
    );
    Ok(if squared > 8.0 * f64::EPSILON * size { squared } else { 0.0 })
}
