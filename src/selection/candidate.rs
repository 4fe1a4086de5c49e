//! One point of a search, and what its folds have shown so far.

use ndarray::Array2;

use crate::base::memory;
use crate::selection::criterion::Criterion;
use crate::selection::grid::Point;
use crate::selection::split::Split;
use crate::{Error, Params, Result};

/// One point of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The names and values of the options that the search chose, `machine` among them.
    pub options: Vec<(String, String)>,
    /// All of its options, ready to fit.
    pub params: Params,
    /// The metric over its `rows`; NaN if there are none.
    pub score: f64,
    /// The metric in each fold; NaN for one that it did not reach.
    pub fold_scores: Vec<f64>,
    /// The held-out rows that it was scored on.
    pub rows: usize,
    /// Whether those are all the rows. If not, it was dropped, failed, or was not reached.
    pub complete: bool,
    /// Whether all its fits converged.
    pub converged: bool,
    /// Why it failed, as when `nu` is infeasible.
    pub error: Option<String>,
}

/// A trial that is still being scored.
pub struct Candidate {
    pub point: Point,
    /// The metric over all the folds that are done.
    pub score: f64,
    /// How good its labels are there, where higher is better.
    pub label_merit: f64,
    /// Whether they are all of one class.
    pub is_constant: bool,
    /// The threshold that the search chose for it, as an option and its value.
    threshold: Option<(String, String)>,
    /// By fold, once it is done.
    fold_scores: Vec<Option<f64>>,
    /// By row. It is kept only while a score or a comparison may need it.
    pub predicted: Option<Array2<f64>>,
    converged: bool,
    /// The earliest fold that failed, and why.
    pub failure: Option<(usize, Error)>,
}

impl Candidate {
    pub fn new(point: Point, folds: usize) -> Result<Self> {
        let fold_scores = memory::filled(None, folds)?;
        Ok(Self {
            point,
            score: f64::NAN,
            label_merit: f64::NAN,
            is_constant: false,
            threshold: None,
            fold_scores,
            predicted: None,
            converged: true,
            failure: None,
        })
    }

    /// The folds that are done.
    pub fn folds(&self) -> usize {
        self.fold_scores.iter().flatten().count()
    }

    /// Takes in one fold's predictions and whether their fit converged, or else why it failed.
    pub fn record(
        &mut self,
        split: &Split<'_>,
        criterion: Criterion,
        fold: usize,
        predictions: Result<(Array2<f64>, bool)>,
        keeps_predictions: bool,
    ) -> Result<()> {
        let (predictions, converged) = match predictions {
            Ok(predictions) => predictions,
            Err(error) => {
                let failures = self.failure.take().into_iter().chain([(fold, error)]);
                (self.failure, self.predicted) = (failures.min_by_key(|failure| failure.0), None);
                return Ok(());
            }
        };
        let mut predicted = match self.predicted.take() {
            Some(predicted) => predicted,
            None => split.table(&criterion.outputs(&split.truth, &self.point.params.settings)?)?,
        };
        split.place(fold, &predictions, &mut predicted);
        self.converged &= converged;
        let truth = &split.truth;
        self.fold_scores[fold] = Some(criterion.score(truth, &split.folds[fold], &predicted)?);
        if self.failure.is_some() {
            return Ok(());
        }
        let done = split.folds.iter().zip(&self.fold_scores).filter(|done| done.1.is_some());
        let rows = memory::concat(done.map(|(rows, _)| rows))?;
        if criterion.chooses_threshold {
            self.threshold = Some(criterion.choose_threshold(truth, &rows, &mut predicted)?);
            for (rows, score) in split.folds.iter().zip(&mut self.fold_scores) {
                *score = score.map(|_| criterion.score(truth, rows, &predicted)).transpose()?;
            }
        }
        self.score = criterion.score(truth, &rows, &predicted)?;
        (self.label_merit, self.is_constant) = criterion.judge_labels(truth, &rows, &predicted)?;
        self.predicted =
            (keeps_predictions || self.folds() < split.folds.len()).then_some(predicted);
        Ok(())
    }

    /// What became of it, in a search whose data has `all` rows.
    pub fn trial(&self, split: &Split<'_>, all: usize) -> Result<Trial> {
        let is_sound = self.failure.is_none();
        let done = split.folds.iter().zip(&self.fold_scores);
        let rows =
            done.filter(|(_, score)| is_sound && score.is_some()).map(|(rows, _)| rows.len());
        let rows = rows.sum::<usize>() / split.repeats;
        let mut params = self.point.params.clone();
        params.is_tuned = true;
        self.threshold.iter().try_for_each(|(name, value)| params.set(name, value))?;
        Ok(Trial {
            options: self.point.options.iter().chain(&self.threshold).cloned().collect(),
            params,
            score: if is_sound { self.score } else { f64::NAN },
            fold_scores: self.fold_scores.iter().map(|score| score.unwrap_or(f64::NAN)).collect(),
            rows,
            complete: rows == all,
            converged: self.converged,
            error: self.failure.as_ref().map(|(_, error)| error.to_string()),
        })
    }
}
