//! Prediction, for a batch on several threads or for one row on none.

use std::borrow::Cow;

use ndarray::Array2;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::progress::Observer;
use crate::base::threads::{Pool, Work};
use crate::data::row::{Sorter, Values};
use crate::data::{Data, Row};
use crate::engine::{Estimates, Scorer, TILE_ROWS, Workspace};
use crate::kernel::input::Input;
use crate::model::conclude::HeadScratch;
use crate::model::head::{Head, Output};
use crate::model::parts::Shape;
use crate::model::scorers::{Demand, RUNGS};
use crate::model::trained::Model;

/// The rows that go up the ladder together. Those that one engine leaves are then enough to fill tiles.
const ROWS_AT_ONCE: usize = 1 << 15;

/// A task has at most this many functions' values.
const VALUES_AT_ONCE: usize = 1 << 16;

/// A task on a GPU has at most this many rows, and this many functions' values, so that it fills the device.
const GPU_TASK: (usize, usize) = (1 << 13, 1 << 21);

/// Scores one row at a time, for one thread, and always on the processor. If the model has the option `impute`, NaN is a missing cell.
/// With a built-in kernel of numbers it takes no lock, starts no thread, and
/// allocates nothing unless a row is too near a tie, or too far out, for `f64`. Its results are those of a batch there, bit for bit.
///
/// ```
/// # use mercer::{Data, Examples, Machine, Params, Row};
/// # let data = Data::dense(ndarray::array![[-2.0], [-1.0], [1.0], [2.0]])?;
/// # let model = Params::new(Machine::CSvc).fit(Examples::labelled(&data, &[0.0, 0.0, 1.0, 1.0]))?;
/// let mut predictor = model.predictor()?;
/// assert_eq!(predictor.predict(Row::dense(&[1.5]))?, 1.0);
/// # Ok::<(), mercer::Error>(())
/// ```
pub struct Predictor {
    model: Model,
    input: Input,
    tolerance: f64,
    scratch: RowScratch,
    sorter: Sorter,
    /// A row's values, once its missing cells are filled.
    filled: Vec<f64>,
}

#[derive(Default)]
struct RowScratch {
    workspaces: [Option<Workspace>; RUNGS.len()],
    estimates: Estimates,
    head: HeadScratch,
}

/// A row, and where its outputs go until they have been written.
type Unanswered<'a> = (Row<'a>, Option<&'a mut [f64]>);

impl Model {
    /// The numbers that `output` has for each row. It fails if the model has no such output.
    pub fn width(&self, output: Output) -> Result<usize> {
        self.parts().width(output)
    }

    /// Each row's [label](Output::Labels).
    pub fn predict(&self, data: &Data<'_>) -> Result<Vec<f64>> {
        self.column(data, Output::Labels)
    }

    /// Each row's [scores](Output::Scores).
    pub fn scores(&self, data: &Data<'_>) -> Result<Array2<f64>> {
        self.table(data, Output::Scores)
    }

    /// Each row's [pair scores](Output::PairScores).
    pub fn pair_scores(&self, data: &Data<'_>) -> Result<Array2<f64>> {
        self.table(data, Output::PairScores)
    }

    /// Each row's [probabilities](Output::Probabilities).
    pub fn probabilities(&self, data: &Data<'_>) -> Result<Array2<f64>> {
        self.table(data, Output::Probabilities)
    }

    /// Each row's [projections](Output::Projections).
    pub fn transform(&self, data: &Data<'_>) -> Result<Array2<f64>> {
        self.table(data, Output::Projections)
    }

    /// The [density](Output::Densities) at each row.
    pub fn densities(&self, data: &Data<'_>) -> Result<Vec<f64>> {
        self.column(data, Output::Densities)
    }

    /// The [logarithm of the density](Output::LogDensities) at each row.
    pub fn log_densities(&self, data: &Data<'_>) -> Result<Vec<f64>> {
        self.column(data, Output::LogDensities)
    }

    fn column(&self, data: &Data<'_>, output: Output) -> Result<Vec<f64>> {
        Ok(self.table(data, output)?.into_raw_vec_and_offset().0)
    }

    fn table(&self, data: &Data<'_>, output: Output) -> Result<Array2<f64>> {
        let mut table = memory::zeros(data.rows(), self.width(output)?)?;
        self.evaluate(data, output, None, None, table.as_slice_mut().unwrap_or_default())?;
        Ok(table)
    }

    /// Writes `output` row after row to `out`, which must hold rows × [`width`](Self::width) numbers.
    ///
    /// `threads` is by default every available core. `observer` is called about every 100 ms on this
    /// thread, and can cancel.
    pub fn evaluate(
        &self,
        data: &Data<'_>,
        output: Output,
        threads: Option<usize>,
        observer: Option<Observer<'_>>,
        out: &mut [f64],
    ) -> Result<()> {
        self.evaluate_several(data, &[output], threads, observer, out)
    }

    /// As [`evaluate`](Self::evaluate), with each row's `outputs` side by side for the cost of one.
    #[doc(hidden)]
    pub fn evaluate_several(
        &self,
        data: &Data<'_>,
        outputs: &[Output],
        threads: Option<usize>,
        observer: Option<Observer<'_>>,
        out: &mut [f64],
    ) -> Result<()> {
        self.evaluate_to(data, [outputs, outputs], threads, observer, out)
    }

    /// Writes the first list of outputs, with the functions' values only as exact as the second list needs.
    pub(crate) fn evaluate_to(
        &self,
        data: &Data<'_>,
        [outputs, exact]: [&[Output]; 2],
        threads: Option<usize>,
        observer: Option<Observer<'_>>,
        out: &mut [f64],
    ) -> Result<()> {
        let (rows, width) = (data.rows(), self.total_width(outputs)?);
        ensure!(
            out.len() == rows * width,
            InvalidData,
            "{rows} rows of {} are {} numbers, but there is room for {}",
            outputs.iter().map(Output::to_string).collect::<Vec<_>>().join(" and "),
            rows * width,
            out.len()
        );
        let data = &*self.conform(data)?;
        let work = self
            .work_per_row()
            .saturating_mul(rows + if self.scorers().is_built() { 0 } else { 100 });
        Pool::run(threads, work, observer, |pool| {
            self.climb(data, &|row| row, [outputs, exact], out, pool)
        })
    }

    pub(crate) fn total_width(&self, outputs: &[Output]) -> Result<usize> {
        outputs.iter().map(|&output| self.width(output)).sum()
    }

    /// Writes `outputs` for as many rows as `out` holds, of which number `i` is row `row_of(i)` of `data`.
    pub(crate) fn evaluate_rows(
        &self,
        data: &Data<'_>,
        row_of: &(dyn Fn(usize) -> usize + Sync),
        outputs: &[Output],
        out: &mut [f64],
        pool: Pool<'_>,
    ) -> Result<()> {
        self.climb(data, row_of, [outputs, outputs], out, pool)
    }

    /// Takes those rows up the ladder, until each is good enough for the `exact` outputs.
    fn climb(
        &self,
        data: &Data<'_>,
        row_of: &(dyn Fn(usize) -> usize + Sync),
        [outputs, exact]: [&[Output]; 2],
        out: &mut [f64],
        pool: Pool<'_>,
    ) -> Result<()> {
        let (width, pool) =
            (self.total_width(outputs)?, pool.parallel_if(self.kernel().is_thread_safe()));
        let demand = self.scorers().demand(self.parts(), exact, self.tolerance());
        let gpu = self.scorers().on_gpu(self.parts(), pool)?;
        for (first, out) in (0..).step_by(ROWS_AT_ONCE).zip(out.chunks_mut(ROWS_AT_ONCE * width)) {
            let rows = out.chunks_exact_mut(width).enumerate();
            let mut rows =
                memory::collect(rows.map(|(i, out)| (data.row(row_of(first + i)), Some(out))))?;
            for place in if gpu.is_some() { 0 } else { demand.first }..RUNGS.len() {
                if rows.is_empty() {
                    break;
                }
                let (scorer, (most_rows, most_values)) = match gpu.as_deref() {
                    Some(gpu) if place == 0 => (gpu, GPU_TASK),
                    _ => match self.scorers().get(self.parts(), place, Some(pool))? {
                        Some(scorer) => (scorer, (4 * TILE_ROWS, VALUES_AT_ONCE)),
                        None => continue,
                    },
                };
                let work = self.work_per_row().saturating_mul(rows.len());
                let batch = (most_values / self.offsets().len()).clamp(1, most_rows);
                let batch = batch.min(rows.len().div_ceil(pool.threads()));
                pool.for_each(rows.chunks_mut(batch), work, |pool, scratch, rows| {
                    let originals = Vec::from_iter(rows.iter().map(|row| row.0));
                    self.answer(
                        (scorer, place),
                        (outputs, demand),
                        (&originals, rows),
                        scratch,
                        Some(pool),
                    )?;
                    let answered = rows.iter().filter(|row| row.1.is_none()).count();
                    pool.monitor().advance(answered as f64 / data.rows() as f64);
                    Ok(())
                })?;
                rows.retain(|row| row.1.is_some());
            }
        }
        Ok(())
    }

    /// The functions' values at `data` as the GPU alone gives them, and the most by which it says each can err.
    #[cfg(feature = "gpu")]
    #[doc(hidden)]
    pub fn gpu_estimates(&self, data: &Data<'_>) -> Result<[Vec<f64>; 2]> {
        let rows = memory::collect((0..data.rows()).map(|row| data.row(row)))?;
        Pool::run(None, 0, None, |pool| {
            let (parts, mut out) = (self.parts(), Estimates::default());
            if let Some(gpu) = self.scorers().on_gpu(parts, pool)? {
                gpu.score(&parts.expansion, &rows, &mut gpu.workspace()?, &mut out, Some(pool))?;
            }
            Ok([out.values, out.bounds])
        })
    }

    /// A [`Predictor`] for this model.
    pub fn predictor(&self) -> Result<Predictor> {
        let (input, parts) = (Input::of(self.kernel())?, self.parts());
        self.check_kernel()?;
        let (tolerance, mut scratch) = (self.tolerance(), RowScratch::default());
        for place in self.scorers().demand(parts, &[Output::Labels], tolerance).first..RUNGS.len() {
            let scorer = self.scorers().get(parts, place, None)?;
            scratch.workspaces[place] = scorer.map(Scorer::workspace).transpose()?;
        }
        scratch.estimates.reset(1, self.offsets().len())?;
        scratch.head.fit_to(parts);
        let sorter = Sorter::with_capacity(self.columns().min(1 << 12));
        let filled = Vec::with_capacity(if parts.imputation.is_on() {
            self.columns().min(1 << 12)
        } else {
            0
        });
        Ok(Predictor { model: self.clone(), input, tolerance, scratch, sorter, filled })
    }

    fn tolerance(&self) -> f64 {
        self.parts().settings.get(options::TOLERANCE)
    }

    pub(crate) fn work_per_row(&self) -> Work {
        let vectors = &self.parts().expansion.vectors;
        let kernel = match self.kernel().is_linear() {
            true => 20 * self.offsets().len() * vectors.entries() / vectors.rows().max(1),
            false => {
                vectors.bulk()
                    + vectors.rows() * if self.kernel().has_callbacks() { 200 } else { 30 }
            }
        };
        kernel + 100 * self.offsets().len() + 2_000
    }

    /// Scores some `rows` with the scorer at a place on the ladder, and writes the outputs of those whose
    /// values meet the demand. At the top, all do.
    fn answer(
        &self,
        (scorer, place): (&dyn Scorer, usize),
        (outputs, demand): (&[Output], Demand),
        (originals, rows): (&[Row<'_>], &mut [Unanswered<'_>]),
        RowScratch { workspaces, estimates, head }: &mut RowScratch,
        pool: Option<Pool<'_>>,
    ) -> Result<()> {
        let (parts, functions, is_last) =
            (self.parts(), self.offsets().len(), place + 1 == RUNGS.len());
        let workspace = workspaces[place].take().map_or_else(|| scorer.workspace(), Ok)?;
        scorer.score(
            &parts.expansion,
            originals,
            workspaces[place].insert(workspace),
            estimates,
            pool,
        )?;
        head.fit_to(parts);
        let Estimates { values, bounds, roundings } = estimates;
        let found =
            values.chunks_exact_mut(functions).zip(bounds.chunks_exact(functions)).zip(roundings);
        for ((row, slot), ((values, bounds), rounding)) in rows.iter_mut().zip(found) {
            let is_finite = |values: &[f64]| {
                values.iter().fold(true, |finite, value| finite & value.is_finite())
            };
            let is_good = is_finite(values)
                && demand.is_met(bounds, *rounding)
                && parts.is_decided(values, bounds, demand.allowance.is_some(), head);
            let Some(out) = slot.take_if(|_| is_good || is_last) else { continue };
            if let Head::Density { .. } = parts.head {
                values[0] = parts.log_mixture(values[0], *row);
            }
            if !(is_finite(values) && parts.can_conclude(values, head)) {
                bail!(
                    Numerical,
                    "the score of row {} (counting from 0) overflows: its values are far larger than the training rows'",
                    row.id
                );
            }
            let mut start = 0;
            for &output in outputs {
                let end = start + parts.width(output)?;
                parts.conclude(values, output, head, &mut out[start..end]);
                start = end;
            }
        }
        Ok(())
    }

    fn check_kernel(&self) -> Result<()> {
        ensure!(
            !self.needs_kernel(),
            Unsupported,
            "the model's kernel `{}` has a callback, which a file cannot hold; give the loaded model its kernel again, as with mercer_model_with_kernel",
            self.kernel()
        );
        Ok(())
    }

    /// `data` as the model's functions take it: a table by its names and levels, and with missing cells filled.
    pub(crate) fn conform<'a>(&self, data: &'a Data<'a>) -> Result<Cow<'a, Data<'a>>> {
        let imputation = &self.parts().imputation;
        match (data.source_table(), self.named_table()) {
            (Some(given), Some(known))
                if given.schema.features != known.features
                    || given.schema.strings_name() != known.strings_name()
                    || !known.na_values.is_empty() =>
            {
                let encoded = given.encode_for(known, imputation.is_on())?;
                self.check_data(&encoded)?;
                let filled =
                    encoded.has_missing().then(|| imputation.filled(&encoded)).transpose()?;
                return Ok(Cow::Owned(filled.unwrap_or(encoded)));
            }
            (Some(given), None) => ensure!(
                given.schema.features.iter().all(|feature| feature.levels.is_empty()),
                InvalidData,
                "the table has a text column, but the model was trained on numbers that had no names"
            ),
            _ => {}
        }
        self.check_data(data)?;
        imputation.fill(data)
    }

    /// Checks `data` against the training data.
    pub(crate) fn check_data(&self, data: &Data<'_>) -> Result<()> {
        let stated = (!data.is_open_ended()).then_some(data.columns());
        let kinds = [data.is_objects(), data.has_strings()];
        self.check_input(Input::of(self.kernel())?, kinds, data.rows(), stated)
    }

    /// Checks `rows` of `columns`, if they state any, against the training data. They may be `objects`, or
    /// have `strings`.
    pub(crate) fn check_input(
        &self,
        input: Input,
        [objects, strings]: [bool; 2],
        rows: usize,
        columns: Option<usize>,
    ) -> Result<()> {
        self.check_kernel()?;
        input.check(objects)?;
        self.kernel().check_strings(strings)?;
        let (Some(columns), Shape { columns: expected, open_ended, .. }) =
            (columns, self.parts().shape)
        else {
            return Ok(());
        };
        ensure!(
            input != Input::KernelValues || columns == expected || open_ended && columns > expected,
            InvalidData,
            "the precomputed kernel is {rows} × {columns}, but must be {rows} × {expected}: a column for each training row"
        );
        ensure!(
            columns == expected || open_ended && columns > expected,
            InvalidData,
            "the rows have {columns} columns, but the model was trained on {expected}"
        );
        Ok(())
    }
}

impl Predictor {
    /// The model that it predicts with.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The row's [label](Output::Labels).
    pub fn predict(&mut self, row: Row<'_>) -> Result<f64> {
        let mut label = [0.0];
        self.evaluate(row, Output::Labels, &mut label).map(|()| label[0])
    }

    /// Writes the row's `output` to `out`, which must hold [`Model::width`] numbers.
    pub fn evaluate(&mut self, row: Row<'_>, output: Output, out: &mut [f64]) -> Result<()> {
        let Self { model, input, tolerance, scratch, sorter, filled } = self;
        let width = model.width(output)?;
        ensure!(
            out.len() == width,
            InvalidData,
            "a row's {output} are {width} numbers, but there is room for {}",
            out.len()
        );
        let kinds = [matches!(row.values, Values::Object), row.string.is_some()];
        model.check_input(*input, kinds, 1, row.width())?;
        let row = match row.values {
            Values::Sparse(columns, values) => {
                let (columns, values) = sorter.sort(row.id, columns, values)?;
                Row { values: Values::Sparse(columns, values), ..row }
            }
            _ => row,
        };
        if let Some(&last) = row.columns().and_then(<[u32]>::last) {
            let shape = model.parts().shape;
            ensure!(
                shape.open_ended || (last as usize) < shape.columns,
                InvalidData,
                "the row uses column {last} (counting from 0), but the model was trained on {} columns",
                shape.columns
            );
        }
        let row = model.parts().imputation.fill_row(row, filled)?;
        row.check_finite()?;
        let (demand, mut rows) =
            (model.scorers().demand(model.parts(), &[output], *tolerance), [(row, Some(out))]);
        for place in demand.first..RUNGS.len() {
            if rows[0].1.is_some()
                && let Some(scorer) = model.scorers().get(model.parts(), place, None)?
            {
                model.answer(
                    (scorer, place),
                    (&[output], demand),
                    (&[row], &mut rows),
                    scratch,
                    None,
                )?;
            }
        }
        Ok(())
    }
}
