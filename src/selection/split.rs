//! Rows divided into folds, and the fits that predict one fold from the others.
//!
//! Where the folds are drawn several times, each repeat has its own copy of every row's number: in repeat `r`
//! of `n` rows, row `i` goes by `r·n + i`. So a row has a prediction for each repeat, and a metric pools them.

use std::collections::HashMap;

use ndarray::{Array2, Axis};

use crate::base::error::ensure;
use crate::base::limits::MAX_REPEATS;
use crate::base::memory;
use crate::base::options;
use crate::base::settings::Settings;
use crate::base::threads::{Pool, Work};
use crate::data::examples::weighted_rows;
use crate::data::folds;
use crate::data::imputation::Imputation;
use crate::machine::path::Path;
use crate::selection::truth::{Task, Truth};
use crate::{Examples, Machine, Output, Params, Result, machine};

/// Regression's folds are stratified by this many quantiles of the target.
const QUANTILES: usize = 10;

/// A [sample](Split::sample) keeps at least this many rows of each class in each fold.
const LEAST_IN_SAMPLE: usize = 10;

/// How to divide rows for cross-validation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Folds {
    /// This many, drawn by the option `seed`. Each has its share of every class, or of every tenth of
    /// the targets, as far as keeping [groups](Examples::groups) whole allows.
    Count(usize),
    /// A number for each row. Rows with the same number are a fold, and folds come in rising order.
    Given(Vec<i64>),
    /// As [`Count`](Self::Count), drawn afresh several times. A score then depends less on the draw.
    Repeated {
        /// The folds in each repeat.
        count: usize,
        /// How often they are drawn.
        repeats: usize,
    },
}

impl Folds {
    pub(crate) const DEFAULT_COUNT: usize = 5;
}

impl Default for Folds {
    /// Five folds.
    fn default() -> Self {
        Self::Count(Self::DEFAULT_COUNT)
    }
}

pub struct Split<'a> {
    pub examples: Examples<'a>,
    pub truth: Truth,
    /// Each fold's rows, rising, and repeat after repeat. A row of weight 0 is in none.
    pub folds: Vec<Vec<usize>>,
    pub repeats: usize,
    /// By row: what must stay together, if not each row alone.
    units: Option<Vec<i64>>,
    /// By row: what folds should have equal shares of.
    strata: Vec<usize>,
    seed: u64,
}

/// What one fit says of its held-out rows.
pub struct FoldPredictions {
    /// For each output that was asked for: the fold's rows × its [width](Truth::width).
    pub outputs: Vec<Array2<f64>>,
    pub converged: bool,
    pub warnings: Vec<String>,
}

impl<'a> Split<'a> {
    /// Divides `examples` for `machine`, by the seed of `settings`.
    pub fn new(
        machine: Machine,
        settings: &Settings,
        examples: Examples<'a>,
        folds: &Folds,
    ) -> Result<Self> {
        let (truth, seed) = (Truth::new(machine, settings, examples)?, settings.get(options::SEED));
        let (rows, first) = (weighted_rows(&truth.weights)?, &truth.targets[0]);
        let strata = match truth.task {
            Task::Numbers => quantiles(&first.labels, &rows)?,
            _ => memory::copied(&first.class_of)?,
        };
        let units = examples.groups.map(memory::copied).transpose()?;
        let mut split =
            Self { examples, truth, folds: Vec::new(), repeats: 1, units, strata, seed };
        let (count, repeats) = match *folds {
            Folds::Count(count) => (Some(count), 1),
            Folds::Repeated { count, repeats } => (Some(count), repeats),
            Folds::Given(_) => (None, 1),
        };
        ensure!(
            (1..=MAX_REPEATS).contains(&repeats),
            InvalidOption,
            "repeats is {repeats} but must be from 1 to {MAX_REPEATS}"
        );
        for repeat in 0..repeats {
            let mut drawn = match folds {
                Folds::Given(numbers) => split.gather(&rows, numbers)?,
                _ => split.draw(&rows, count.unwrap_or_default(), repeat)?,
            };
            if split.truth.task == Task::Classes && split.truth.targets.len() == 1 {
                split.check_classes(&drawn)?;
            }
            drawn.iter_mut().flatten().for_each(|row| *row += repeat * examples.rows());
            memory::reserve(&mut split.folds, drawn.len())?;
            split.folds.append(&mut drawn);
        }
        if repeats > 1 {
            let own = memory::collect(0..examples.rows() as i64)?;
            let units = split.units.as_ref().unwrap_or(&own);
            split.units = Some(memory::concat(std::iter::repeat_n(units, repeats))?);
            split.strata = memory::concat(std::iter::repeat_n(&split.strata, repeats))?;
            split.truth.repeat(repeats)?;
            split.repeats = repeats;
        }
        Ok(split)
    }

    fn draw(&self, rows: &[usize], count: usize, repeat: usize) -> Result<Vec<Vec<usize>>> {
        ensure!(count >= 2, InvalidOption, "folds is {count} but must be 2 or more");
        // The high bits change, so that a later repeat is not the first of the next seed.
        let folds = self.divide_by(rows, count, self.seed ^ (repeat as u64).reverse_bits())?;
        let units = if self.examples.groups.is_some() { "groups" } else { "rows" };
        ensure!(
            folds.len() == count,
            InvalidData,
            "{count} folds need as many {units}, but there are only {}",
            folds.len()
        );
        Ok(folds)
    }

    /// `rows` in at most `count` stratified parts that keep groups whole.
    pub fn divide(&self, rows: &[usize], count: usize) -> Result<Vec<Vec<usize>>> {
        self.divide_by(rows, count, self.seed)
    }

    fn divide_by(&self, rows: &[usize], count: usize, seed: u64) -> Result<Vec<Vec<usize>>> {
        let numbers = folds::assign(rows, &self.strata, self.units.as_deref(), count, seed)?;
        by_key(rows.iter().copied().zip(numbers))
    }

    fn gather(&self, rows: &[usize], numbers: &[i64]) -> Result<Vec<Vec<usize>>> {
        let all = self.examples.data.rows();
        ensure!(
            numbers.len() == all,
            InvalidData,
            "there are {all} rows but {} fold numbers",
            numbers.len()
        );
        if let Some(groups) = self.examples.groups {
            let mut first_rows = HashMap::new();
            for &row in rows {
                memory::reserve_entry(&mut first_rows)?;
                let first = *first_rows.entry(groups[row]).or_insert(row);
                ensure!(
                    numbers[first] == numbers[row],
                    InvalidData,
                    "rows {first} and {row} (counting from 0) are in one group, but in different folds"
                );
            }
        }
        let folds = by_key(rows.iter().map(|&row| (row, numbers[row])))?;
        ensure!(folds.len() >= 2, InvalidData, "every row is in one fold, but there must be two");
        Ok(folds)
    }

    /// Checks that two classes remain whichever fold is held out.
    fn check_classes(&self, folds: &[Vec<usize>]) -> Result<()> {
        let (classes, class_of) = (&self.truth.classes, &self.truth.targets[0].class_of);
        // Each class's first and last fold.
        let mut homes = vec![(usize::MAX, 0); classes.len()];
        for (fold, rows) in folds.iter().enumerate() {
            for &row in rows {
                homes[class_of[row]] = (homes[class_of[row]].0.min(fold), fold);
            }
        }
        let mut confined = memory::filled(0, folds.len())?;
        for (class, &(home, _)) in homes.iter().enumerate().filter(|(_, home)| home.0 == home.1) {
            confined[home] += 1;
            ensure!(
                confined[home] + 2 <= classes.len(),
                InvalidData,
                "all rows of class {} are in one fold, and without that fold only one class is left to learn from",
                classes.name(class)
            );
        }
        Ok(())
    }

    /// The folds in each repeat.
    pub fn count(&self) -> usize {
        self.folds.len() / self.repeats
    }

    /// The rows in all folds of one repeat.
    pub fn len(&self) -> usize {
        self.folds[..self.count()].iter().map(Vec::len).sum()
    }

    /// The data's own numbers for `rows` of any repeat.
    pub fn data_rows(&self, rows: &[usize]) -> Result<Vec<usize>> {
        memory::collect(rows.iter().map(|row| row % self.examples.rows()))
    }

    /// About the least that one fit takes.
    pub fn work(&self) -> Work {
        (self.examples.data.bulk() + 100 * self.len()).saturating_mul(self.len().min(1000))
    }

    /// The folds of the first repeat, thinned evenly to about `size` rows in all.
    pub fn sample(&self, size: usize) -> Result<Self> {
        let (share, mut folds) =
            (size as f64 / self.len() as f64, memory::with_capacity(self.folds.len())?);
        for rows in &self.folds[..self.count()] {
            let mut kept = Vec::new();
            for cell in by_key(rows.iter().map(|&row| (row, self.strata[row])))? {
                let count = (share * cell.len() as f64).ceil() as usize;
                let count = count.max(LEAST_IN_SAMPLE).min(cell.len());
                memory::reserve(&mut kept, count)?;
                kept.extend((0..count).map(|index| cell[index * cell.len() / count]));
            }
            kept.sort_unstable();
            folds.push(kept);
        }
        let (truth, strata) = (self.truth.clone(), memory::copied(&self.strata)?);
        let units = self.units.as_deref().map(memory::copied).transpose()?;
        Ok(Self { truth, folds, repeats: 1, units, strata, ..*self })
    }

    /// The examples for a fit with `params` and these weights.
    pub fn examples<'s>(&'s self, params: &Params, weights: &'s [f64]) -> Examples<'s> {
        let groups = self.examples.groups.filter(|_| params.settings.holds_rows_out());
        Examples { weights: Some(weights), groups, ..self.examples }
    }

    /// The weights of a fit that sees only these `rows`.
    pub fn weights_of<'r>(&self, rows: impl IntoIterator<Item = &'r usize>) -> Result<Vec<f64>> {
        let all = self.examples.rows();
        let mut weights = memory::filled(0.0, all)?;
        rows.into_iter().for_each(|&row| weights[row % all] = self.truth.weights[row]);
        Ok(weights)
    }

    /// The other folds of the repeat that has `fold`.
    pub fn others(&self, fold: usize) -> impl Iterator<Item = &Vec<usize>> {
        let first = fold - fold % self.count();
        self.folds[first..fold].iter().chain(&self.folds[fold + 1..first + self.count()])
    }

    /// Has the progress count `fits` fits and their predictions as this `share` of the call.
    pub fn expect(&self, fits: usize, share: f64, pool: Pool<'_>) {
        pool.monitor().weigh_fits(share / (fits as f64 * self.fit_and_prediction()));
    }

    /// What a fit and its predictions add to the progress, in fits.
    pub fn fit_and_prediction(&self) -> f64 {
        1.0 + self.len() as f64 / (self.count() * self.examples.data.rows()) as f64
    }

    /// Predicts `fold` from the others, as one of `concurrent` fits that may run at once.
    pub fn predict(
        &self,
        params: &Params,
        fold: usize,
        outputs: &[Output],
        concurrent: usize,
        pool: Pool<'_>,
    ) -> Result<FoldPredictions> {
        let (mut params, weights) = (params.clone(), self.weights_of(self.others(fold).flatten())?);
        let cache = params.settings.cache_bytes(weights.len()) as f64 / f64::from(1 << 20);
        params.set_number("cache-mb", cache / pool.threads().min(concurrent) as f64)?;
        if !outputs.contains(&Output::Intervals) {
            params.settings.unset(options::INTERVAL);
        }
        let model = machine::fit(&params, self.examples(&params, &weights), pool)?;
        let (data, rows) =
            (&model.conform(self.examples.data)?, self.data_rows(&self.folds[fold])?);
        let widths =
            outputs.iter().map(|&output| model.width(output)).collect::<Result<Vec<_>>>()?;
        let mut all = memory::zeros(rows.len(), widths.iter().sum())?;
        let out = all.as_slice_mut().unwrap_or_default();
        model.evaluate_rows(data, &|index| rows[index], outputs, out, pool)?;
        let mut rest = all.view();
        let take = |(&output, width)| {
            let table;
            (table, rest) = rest.split_at(Axis(1), width);
            self.truth.align(memory::copied_matrix(table)?, output, &model.parts().classes)
        };
        Ok(FoldPredictions {
            outputs: outputs.iter().zip(widths).map(take).collect::<Result<_>>()?,
            converged: model.report().converged,
            warnings: model.report().warnings.clone(),
        })
    }

    /// As [`predict`](Self::predict) for each of `costs`, which rise from the C of `params`.
    pub fn predict_path(
        &self,
        (params, costs): (&Params, &[f64]),
        fold: usize,
        outputs: &[Output],
        concurrent: usize,
        pool: Pool<'_>,
    ) -> Result<Vec<FoldPredictions>> {
        let weights = self.weights_of(self.others(fold).flatten())?;
        let examples = self.examples(params, &weights);
        let data = Imputation::fit(&params.settings, examples)?.fill(examples.data)?;
        let path =
            Path::solve(params, costs, Examples { data: &data, ..examples }, concurrent, pool)?;
        let predictions = |(step, tables): (usize, Vec<_>)| {
            let aligned = |(table, &output)| self.truth.align(table, output, path.classes());
            let outputs = tables.into_iter().zip(outputs).map(aligned).collect::<Result<_>>()?;
            Ok(FoldPredictions { outputs, converged: path.converged(step), warnings: Vec::new() })
        };
        let by_step = path.evaluate(&self.data_rows(&self.folds[fold])?, outputs, pool)?;
        by_step.into_iter().enumerate().map(predictions).collect()
    }

    /// The numbers that `outputs` have for each row.
    pub fn width(&self, outputs: &[Output]) -> usize {
        outputs.iter().map(|&output| self.truth.width(output)).sum()
    }

    /// Room for every row's `outputs` side by side, filled with NaN.
    pub fn table(&self, outputs: &[Output]) -> Result<Array2<f64>> {
        let mut table = memory::zeros(self.repeats * self.examples.rows(), self.width(outputs))?;
        table.fill(f64::NAN);
        Ok(table)
    }

    /// Copies one fold's `part` to its rows of `table`.
    pub fn place(&self, fold: usize, part: &Array2<f64>, table: &mut Array2<f64>) {
        for (&row, values) in self.folds[fold].iter().zip(part.outer_iter()) {
            table.row_mut(row).assign(&values);
        }
    }
}

/// The rows of each key, in the keys' order.
fn by_key<K: Ord>(rows: impl Iterator<Item = (usize, K)>) -> Result<Vec<Vec<usize>>> {
    let mut keyed = memory::collect(rows.enumerate().map(|(at, (row, key))| (key, at, row)))?;
    keyed.sort_unstable();
    let mut parts = Vec::new();
    for part in keyed.chunk_by(|a, b| a.0 == b.0) {
        memory::push(&mut parts, memory::collect(part.iter().map(|&(_, _, row)| row))?)?;
    }
    Ok(parts)
}

/// By row, which of the [`QUANTILES`] among `rows` its target is in.
fn quantiles(targets: &[f64], rows: &[usize]) -> Result<Vec<usize>> {
    let (mut ranked, mut quantiles) = (memory::copied(rows)?, memory::filled(0, targets.len())?);
    ranked.sort_unstable_by(|&a, &b| targets[a].total_cmp(&targets[b]).then(a.cmp(&b)));
    for (rank, row) in ranked.into_iter().enumerate() {
        quantiles[row] = rank * QUANTILES / rows.len();
    }
    Ok(quantiles)
}
