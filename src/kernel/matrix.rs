//! Whole kernel matrices: computing one, and checking that a caller's is symmetric.

use ndarray::Array2;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::data::scaling::Scaling;
use crate::data::{Data, Row};
use crate::kernel::Kernel;
use crate::kernel::evaluator::{Evaluator, Reference};
use crate::kernel::input::Input;

impl Kernel {
    /// The kernel's value for each row of `left` with each row of `right`, in `f64`.
    ///
    /// A gamma that was left out takes its default from `right`, as in a fit on those rows.
    pub fn gram(&self, left: &Data<'_>, right: &Data<'_>) -> Result<Array2<f64>> {
        let input = Input::of(self)?;
        input.check(left.is_objects()).and(input.check(right.is_objects()))?;
        let (expected, open) = match input {
            Input::KernelValues => (right.rows(), false),
            _ => (right.columns(), left.is_open_ended() || right.is_open_ended()),
        };
        ensure!(
            open || left.columns() == expected,
            InvalidData,
            "the left rows have {} columns, but the right rows call for {expected}",
            left.columns()
        );
        let rows: Vec<usize> = (0..right.rows()).collect();
        let statistics = input.statistics(right, &rows, None)?;
        let kernel =
            self.resolve(&Settings::default(), Scaling::None.default_gamma(&statistics))?;
        let reference = Reference {
            data: right,
            rows: &rows,
            statistics: &statistics,
            scaling: &Scaling::None,
        };
        let sources: Vec<Row<'_>> = (0..left.rows()).map(|row| left.row(row)).collect();
        let matrix = Pool::run(
            None,
            left.rows().saturating_mul(right.entries() + 50 * right.rows()),
            None,
            |pool| {
                Evaluator::new(&kernel, reference, pool)?.matrix(&sources, &right.pick(&rows), pool)
            },
        )?;
        check_finite(&matrix)?;
        Ok(matrix)
    }
}

impl Evaluator {
    /// `K(left, right)`, in `f64`.
    pub fn matrix(
        &self,
        left: &[Row<'_>],
        right: &[Row<'_>],
        pool: Pool<'_>,
    ) -> Result<Array2<f64>> {
        let mut matrix = memory::zeros(left.len(), right.len())?;
        let mut rows: Vec<&mut [f64]> =
            matrix.outer_iter_mut().filter_map(|row| row.into_slice()).collect();
        self.fill_rows(left, &self.pack(right, pool)?, &mut rows, pool)?;
        Ok(matrix)
    }

    /// Tries the kernel on a few of `rows`.
    pub fn sample(&self, data: &Data<'_>, rows: &[usize], pool: Pool<'_>) -> Result<Glimpse> {
        let sample: Vec<Row<'_>> =
            self.probes(rows, 16).into_iter().map(|probe| data.row(rows[probe])).collect();
        let matrix = self.matrix(&sample, &sample, pool)?;
        check_finite(&matrix)?;
        let largest = matrix.fold(0.0, |largest, value| value.abs().max(largest));
        let slack = largest * self.relative_error::<f32>().max(SYMMETRY);
        for ((i, j), &value) in matrix.indexed_iter() {
            check_pair([sample[i].id, sample[j].id], [value, matrix[(j, i)]], slack)?;
        }
        let is_distance = self.is_external()
            && largest > 0.0
            && matrix.diag().iter().all(|own| own.abs() <= 1e-6 * largest)
            && matrix.sum() > 0.0;
        Ok(Glimpse { largest, is_distance })
    }
}

/// What a kernel's values among a few rows show.
pub struct Glimpse {
    /// Their largest magnitude.
    pub largest: f64,
    /// Whether the caller's values are 0 from a row to itself, and positive to others.
    pub is_distance: bool,
}

/// The relative asymmetry that is put down to rounding, such as a file's six digits.
pub(super) const SYMMETRY: f64 = 2e-5;

/// Checks that `data` has a Gram matrix's shape.
pub(super) fn check_square(data: &Data<'_>) -> Result<()> {
    let (height, width) = (data.rows(), data.columns());
    ensure!(
        height == width || data.is_open_ended() && width < height,
        InvalidData,
        "a precomputed kernel is {height} × {width}, but for {height} training rows it must be {height} × {height}"
    );
    Ok(())
}

/// Checks that `data` is a square Gram matrix, and symmetric among `rows`.
pub fn check_gram(data: &Data<'_>, rows: &[usize], pool: Pool<'_>) -> Result<()> {
    check_square(data)?;
    let all = data.pick(rows);
    let roots: Vec<f64> = all.iter().map(|row| row.get(row.id).abs().sqrt()).collect();
    // Square blocks keep the transposed reads in cache.
    let blocks = pieces(0..all.len(), 32);
    pool.for_each(blocks.clone(), 50 * all.len() * all.len(), |_, (), down| {
        for across in blocks.clone().take_while(|across| across.start <= down.start) {
            for i in down.clone() {
                for j in across.clone() {
                    let values = [all[i].get(rows[j]), all[j].get(rows[i])];
                    if values[0] != values[1] {
                        check_pair(
                            [rows[i], rows[j]],
                            values,
                            SYMMETRY * values[0].abs().max(roots[i] * roots[j]),
                        )?;
                    }
                }
            }
        }
        Ok(())
    })
}

fn check_pair([i, j]: [usize; 2], [forth, back]: [f64; 2], slack: f64) -> Result<()> {
    ensure!(
        (forth - back).abs() <= slack,
        InvalidData,
        "the kernel is not symmetric: it is {forth} for row {i} and row {j} (counting from 0), but {back} the other way round"
    );
    Ok(())
}

pub(super) fn check_finite(matrix: &Array2<f64>) -> Result<()> {
    if matrix.iter().all(|value| value.is_finite()) {
        return Ok(());
    }
    bail!(
        Numerical,
        "the kernel's values overflow; scale the data, as with --scale range, or lower gamma or degree"
    )
}
