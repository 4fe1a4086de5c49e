//! Whole kernel matrices: computing one, and checking that a caller's values are a kernel's.

use ndarray::Array2;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::ranges::pieces;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::data::Data;
use crate::data::scaling::Scaling;
use crate::engine::bound::Envelope;
use crate::engine::float::FloatTiler;
use crate::engine::reference::Reference;
use crate::engine::tiled::{Products, Tiler};
use crate::kernel::input::Input;
use crate::kernel::memo::SYMMETRY;
use crate::kernel::{Defaults, Kernel};

impl Kernel {
    /// The kernel's value for each row of `left` with each row of `right`, in `f64`.
    ///
    /// A gamma that was left out takes its default from `right`, as in a fit on those rows.
    pub fn gram(&self, left: &Data<'_>, right: &Data<'_>) -> Result<Array2<f64>> {
        let input = Input::of_data(self, left).and(Input::of_data(self, right))?;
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
        let rows = memory::collect(0..right.rows())?;
        let statistics = input.statistics(right, &rows, None)?;
        let defaults = Defaults::of((right, &rows), &statistics, &Scaling::None);
        let kernel = self.resolve(&Settings::default(), defaults)?;
        let reference = Reference {
            kernel: &kernel,
            data: right,
            rows: &rows,
            statistics: &statistics,
            scaling: &Scaling::None,
        };
        let sources = memory::collect((0..left.rows()).map(|row| left.row(row)))?;
        let matrix = Pool::run(
            None,
            left.rows().saturating_mul(right.bulk() + 50 * right.rows()),
            None,
            |pool| FloatTiler::new(reference, pool)?.matrix(&sources, &right.pick(&rows)?, pool),
        )?;
        check_finite(&matrix)?;
        Ok(matrix)
    }
}

/// What a kernel's values among a few rows show.
#[derive(Clone, Copy)]
pub struct Inspection {
    /// About the largest value's size.
    pub magnitude: f64,
    /// Whether the caller's values are 0 from a row to itself, and positive to others.
    pub is_distance: bool,
}

/// Tries the kernel on a few of the `reference` rows.
pub(super) fn inspect(
    tiler: &FloatTiler<f64>,
    reference: Reference<'_>,
    pool: Pool<'_>,
) -> Result<Inspection> {
    let (Reference { data, rows, .. }, traits) = (reference, tiler.traits());
    // A built-in kernel of distances is largest on the diagonal, and is the same all along it.
    let mut sample = reference.spread(if traits.envelope == Envelope::Value { 1 } else { 16 });
    if traits.envelope == Envelope::Magnitudes {
        let errors = tiler.errors(data, rows, pool)?.into_iter().zip(rows);
        sample.extend(
            errors
                .max_by(|a, b| a.0.magnitude.total_cmp(&b.0.magnitude))
                .map(|(_, &row)| data.row(row)),
        );
    }
    let matrix = tiler.matrix(&sample, &sample, pool)?;
    check_finite(&matrix)?;
    let magnitude = matrix.fold(0.0, |largest, value| value.abs().max(largest));
    for ((i, j), &value) in matrix.indexed_iter().filter(|_| traits.is_external) {
        check_pair([sample[i].id, sample[j].id], [value, matrix[(j, i)]], magnitude * SYMMETRY)?;
    }
    let is_distance = traits.is_external
        && matrix.sum() > 0.0
        && matrix.diag().iter().all(|own| own.abs() <= 1e-6 * magnitude);
    Ok(Inspection { magnitude, is_distance })
}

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
    let all = data.pick(rows)?;
    let roots = memory::collect(all.iter().map(|row| row.get(row.id).abs().sqrt()))?;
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
        "the kernel's values overflow; scale the data with the option `scale`, or lower gamma or degree"
    )
}
