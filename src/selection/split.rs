//! Rows divided into folds, and the fits that predict one fold from the others.

use std::collections::HashMap;

use ndarray::{Array2, Axis};

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::threads::{Pool, Work};
use crate::data::classes::Classes;
use crate::data::examples::weighted_rows;
use crate::data::folds;
use crate::machine::path::Path;
use crate::selection::metrics::Truth;
use crate::{Examples, Output, Params, Result, machine};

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
}

impl Default for Folds {
    /// Five folds.
    fn default() -> Self {
        Self::Count(5)
    }
}

pub struct Split<'a> {
    pub examples: Examples<'a>,
    pub truth: Truth,
    /// Each fold's rows, rising. A row of weight 0 is in none.
    pub folds: Vec<Vec<usize>>,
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
    /// Divides `examples` for the machine and the seed of `params`.
    pub fn new(params: &Params, examples: Examples<'a>, folds: &Folds) -> Result<Self> {
        let (machine, seed) = (params.machine(), params.settings.get(options::SEED));
        ensure!(
            machine.is_supervised(),
            InvalidOption,
            "cross-validation compares predictions with labels, but {machine} learns without labels"
        );
        params.check_no_start()?;
        examples.check()?;
        let Some(labels) = examples.labels else {
            bail!(InvalidData, "{machine} learns from labels, but none were given")
        };
        let weights = examples.all_weights()?;
        let rows = weighted_rows(&weights)?;
        let classes = match machine.is_classifier() {
            true => Classes::find(labels, &rows, examples.class_names)?,
            false => Classes::default(),
        };
        let truth = Truth::new(labels, weights, classes)?;
        let strata = if machine.is_classifier() {
            memory::copied(&truth.class_of)?
        } else {
            quantiles(labels, &rows)?
        };
        let mut split = Self { examples, truth, folds: Vec::new(), strata, seed };
        split.folds = match folds {
            Folds::Count(count) => split.draw(&rows, *count)?,
            Folds::Given(numbers) => split.gather(&rows, numbers)?,
        };
        if machine.is_classifier() {
            split.check_classes()?;
        }
        Ok(split)
    }

    fn draw(&self, rows: &[usize], count: usize) -> Result<Vec<Vec<usize>>> {
        ensure!(count >= 2, InvalidOption, "folds is {count} but must be 2 or more");
        let folds = self.divide(rows, count)?;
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
        let numbers = folds::assign(rows, &self.strata, self.examples.groups, count, self.seed)?;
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
    fn check_classes(&self) -> Result<()> {
        let Truth { classes, class_of, .. } = &self.truth;
        // Each class's first and last fold.
        let mut homes = vec![(usize::MAX, 0); classes.len()];
        for (fold, rows) in self.folds.iter().enumerate() {
            for &row in rows {
                homes[class_of[row]] = (homes[class_of[row]].0.min(fold), fold);
            }
        }
        let mut confined = memory::filled(0, self.folds.len())?;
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

    /// The rows in all folds.
    pub fn len(&self) -> usize {
        self.folds.iter().map(Vec::len).sum()
    }

    /// About the least that one fit takes.
    pub fn work(&self) -> Work {
        (self.examples.data.entries() + 100 * self.len()).saturating_mul(self.len().min(1000))
    }

    /// The same folds, thinned evenly to about `size` rows in all.
    pub fn sample(&self, size: usize) -> Result<Self> {
        let (share, mut folds) =
            (size as f64 / self.len() as f64, memory::with_capacity(self.folds.len())?);
        for rows in &self.folds {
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
        let weights = self.weights_of(folds.iter().flatten())?;
        let truth = Truth::new(&self.truth.labels, weights, self.truth.classes.clone())?;
        Ok(Self { truth, folds, strata: memory::copied(&self.strata)?, ..*self })
    }

    /// The examples for a fit with `params` and these weights.
    pub fn examples<'s>(&'s self, params: &Params, weights: &'s [f64]) -> Examples<'s> {
        // Within a fit, only calibration's own folds have a use for groups.
        let groups = self.examples.groups.filter(|_| is_calibrated(params));
        Examples { weights: Some(weights), groups, ..self.examples }
    }

    /// The weights of a fit that sees only these `rows`.
    pub fn weights_of<'r>(&self, rows: impl IntoIterator<Item = &'r usize>) -> Result<Vec<f64>> {
        let mut weights = memory::filled(0.0, self.truth.weights.len())?;
        rows.into_iter().for_each(|&row| weights[row] = self.truth.weights[row]);
        Ok(weights)
    }

    /// All folds but `fold`.
    pub fn others(&self, fold: usize) -> impl Iterator<Item = &Vec<usize>> {
        self.folds[..fold].iter().chain(&self.folds[fold + 1..])
    }

    /// Has the progress count `fits` fits and their predictions as this `share` of the call.
    pub fn expect(&self, fits: usize, share: f64, pool: Pool<'_>) {
        pool.monitor().weigh_fits(share / (fits as f64 * self.fit_and_prediction()));
    }

    /// What a fit and its predictions add to the progress, in fits.
    pub fn fit_and_prediction(&self) -> f64 {
        1.0 + self.len() as f64 / (self.folds.len() * self.examples.data.rows()) as f64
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
        let model = machine::fit(&params, self.examples(&params, &weights), pool)?;
        let (data, rows) = (self.examples.data, &self.folds[fold]);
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
        output: Output,
        concurrent: usize,
        pool: Pool<'_>,
    ) -> Result<Vec<FoldPredictions>> {
        let weights = self.weights_of(self.others(fold).flatten())?;
        let path = Path::solve(params, costs, self.examples(params, &weights), concurrent, pool)?;
        let predictions = |(step, table)| {
            let outputs = vec![self.truth.align(table, output, path.classes())?];
            Ok(FoldPredictions { outputs, converged: path.converged(step), warnings: Vec::new() })
        };
        path.evaluate(&self.folds[fold], output, pool)?
            .into_iter()
            .enumerate()
            .map(predictions)
            .collect()
    }

    /// Room for every row's `output`, filled with NaN.
    pub fn table(&self, output: Output) -> Result<Array2<f64>> {
        let mut table = memory::zeros(self.examples.data.rows(), self.truth.width(output))?;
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

pub fn is_calibrated(params: &Params) -> bool {
    params.settings.get(options::CALIBRATION).is_some()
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
