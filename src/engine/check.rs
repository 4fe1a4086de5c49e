//! Mercer's condition, tried on a sample: a valid kernel's Gram matrices are all symmetric and
//! positive semi-definite.

use std::fmt;

use nalgebra::DMatrix;
use ndarray::Array2;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::base::error::ensure;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::data::Data;
use crate::data::scaling::Scaling;
use crate::engine::float::FloatTiler;
use crate::engine::reference::Reference;
use crate::engine::tiled::Products;
use crate::engine::values::{check_finite, check_square};
use crate::kernel::input::Input;
use crate::kernel::memo::SYMMETRY;
use crate::kernel::{Defaults, Kernel};

/// The most rows in the sample. The eigenvalues cost their cube.
const SAMPLE_ROWS: usize = 300;

/// The relative error allowed in values that Mercer computes itself.
const ROUNDING: f64 = 1e-9;

/// What [`Kernel::check`] found. It displays as a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MercerCheck {
    /// The rows in the sample.
    pub rows: usize,
    /// The largest `|k(x, z) − k(z, x)|`.
    pub asymmetry: f64,
    /// The smallest eigenvalue of the Gram matrix's symmetric part.
    pub smallest_eigenvalue: f64,
    /// The largest eigenvalue, for scale.
    pub largest_eigenvalue: f64,
    symmetric: bool,
    semi_definite: bool,
}

impl Kernel {
    /// Tries Mercer's condition on up to 300 rows of `data`, always the same ones. For the
    /// `precomputed` kernel, `data` is the square Gram matrix.
    ///
    /// A sample can prove that a kernel is invalid, but not that it is valid everywhere.
    ///
    /// ```
    /// use mercer::{Data, Kernel};
    ///
    /// let data = Data::dense(ndarray::array![[0.0], [1.0], [2.0]])?;
    /// assert!(Kernel::rbf(1.0)?.check(&data)?.is_valid());
    /// assert!(!Kernel::sigmoid(1.0, -1.0)?.check(&data)?.is_valid());
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn check(&self, data: &Data<'_>) -> Result<MercerCheck> {
        let input = Input::of_data(self, data)?;
        ensure!(data.rows() > 0, InvalidData, "there are no rows");
        if input == Input::KernelValues {
            check_square(data)?;
        }
        let mut all = crate::base::memory::collect(0..data.rows())?;
        let statistics = input.statistics(data, &all, None)?;
        let defaults = Defaults::of((data, &all), &statistics, &Scaling::None);
        let kernel = self.resolve(&Settings::default(), defaults)?;
        let (rows, _) = all.partial_shuffle(&mut ChaCha8Rng::seed_from_u64(0), SAMPLE_ROWS);
        rows.sort_unstable();
        let reference = Reference {
            kernel: &kernel,
            data,
            rows,
            statistics: &statistics,
            scaling: &Scaling::None,
        };
        let sample = data.pick(rows)?;
        let gram = Pool::run(Some(1), 0, None, |pool| {
            FloatTiler::new(reference, pool)?.matrix(&sample, &sample, pool)
        })?;
        check_finite(&gram)?;
        let is_callers = self.has_callbacks() || self.is_precomputed();
        Ok(MercerCheck::of(&gram, if is_callers { SYMMETRY } else { ROUNDING }))
    }
}

impl MercerCheck {
    /// Judges a finite Gram matrix whose values have about this relative error.
    fn of(gram: &Array2<f64>, rounding: f64) -> Self {
        let rows = gram.nrows();
        let unit = gram.fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let matrix = DMatrix::from_fn(rows, rows, |i, j| gram[(i, j)] / unit);
        let asymmetry = (&matrix - matrix.transpose()).amax();
        let eigenvalues = ((&matrix + matrix.transpose()) / 2.0).symmetric_eigenvalues();
        // Independent errors move an eigenvalue by about their norm in one row.
        let blur = rounding * matrix.norm() / (rows as f64).sqrt();
        Self {
            rows,
            asymmetry: asymmetry * unit,
            smallest_eigenvalue: eigenvalues.min() * unit,
            largest_eigenvalue: eigenvalues.max() * unit,
            symmetric: asymmetry <= rounding,
            semi_definite: eigenvalues.min() >= -blur,
        }
    }

    /// Whether the sample's Gram matrix is symmetric and positive semi-definite, but for rounding.
    pub fn is_valid(&self) -> bool {
        self.symmetric && self.semi_definite
    }
}

impl fmt::Display for MercerCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, asymmetry, smallest_eigenvalue: least, largest_eigenvalue: most, .. } =
            self;
        let verdict = if self.is_valid() { "valid" } else { "not valid" };
        write!(f, "The kernel is {verdict} on these {rows} rows: its Gram matrix ")?;
        match (self.symmetric, self.semi_definite) {
            (false, _) => write!(
                f,
                "is not symmetric, as k(x, z) and k(z, x) differ by up to {asymmetry:.2e}."
            ),
            (true, false) => write!(
                f,
                "has the negative eigenvalue {least:.2e} (the largest is {most:.2e}), so a fit may end at a local optimum."
            ),
            (true, true) => write!(
                f,
                "is symmetric, and has no eigenvalue below 0 but for rounding (they run from {least:.2e} to {most:.2e})."
            ),
        }
    }
}
