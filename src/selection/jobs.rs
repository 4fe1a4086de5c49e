//! The jobs of a race: each predicts one fold, for some points that differ only in C.
//!
//! A checkpoint keeps every job's outcome, and a search decides by nothing else. So a search that resumes
//! retraces its own path.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::base::checkpoint::{Checkpoint, digest};
use crate::base::memory;
use crate::base::progress::Monitor;
use crate::base::ranks::Ranks;
use crate::base::threads::{Pool, lock};
use crate::selection::candidate::Candidate;
use crate::selection::criterion::Criterion;
use crate::selection::grid::Point;
use crate::selection::split::{FoldPredictions, Split};
use crate::{Error, Result};

/// Some of a race's points, on some of its folds.
pub struct FoldJobs<'a> {
    pub split: &'a Split<'a>,
    pub criterion: Criterion,
    /// By candidate.
    pub points: Vec<Point>,
    pub candidates: Mutex<&'a mut [Candidate]>,
    /// The candidates that run, in sets that differ only in C and come in its order.
    pub paths: Vec<Vec<usize>>,
    pub folds: Range<usize>,
    /// By key: the outcomes of later folds, which ranks worked out while they had nothing else to do.
    pub ahead: &'a Mutex<HashMap<u64, Vec<FoldOutcome>>>,
    pub keeps_predictions: bool,
    pub checkpoint: Option<&'a Checkpoint>,
}

/// What one point gave on one fold, in a form that travels.
#[derive(Serialize, Deserialize)]
pub enum FoldOutcome {
    /// The fold's predictions by row. Each has its bits reversed, so that a label takes few bytes.
    Predicted {
        values: Vec<u64>,
        converged: bool,
    },
    InvalidOption(String),
    Numerical(String),
    InvalidData(String),
    Limit(String),
    /// A callback's value was not finite.
    Callback(String),
}

impl FoldOutcome {
    /// An error that is the point's own, as when nu is infeasible, is an outcome. Others end the search.
    fn of(predictions: Result<FoldPredictions>) -> Result<Self> {
        match predictions {
            Ok(FoldPredictions { outputs, converged, .. }) => {
                let rows = 0..outputs[0].nrows();
                let values =
                    rows.flat_map(|row| outputs.iter().flat_map(move |table| table.row(row)));
                let values = values.map(|value| value.to_bits().reverse_bits());
                Ok(Self::Predicted { values: memory::collect(values)?, converged })
            }
            Err(Error::InvalidOption(cause)) => Ok(Self::InvalidOption(cause)),
            Err(Error::Numerical(cause)) => Ok(Self::Numerical(cause)),
            Err(Error::InvalidData(cause)) => Ok(Self::InvalidData(cause)),
            Err(Error::Limit(cause)) => Ok(Self::Limit(cause)),
            Err(Error::Callback(cause)) => Ok(Self::Callback(cause)),
            Err(error) => Err(error),
        }
    }

    /// The predictions, which have this `shape`, and whether their fit converged.
    fn into_predictions(self, shape: (usize, usize)) -> Result<(Array2<f64>, bool)> {
        match self {
            Self::Predicted { values, converged } => {
                let values = values.into_iter().map(|bits| f64::from_bits(bits.reverse_bits()));
                let misfit = |_| Error::InvalidData("its saved predictions are damaged".to_owned());
                Ok((Array2::from_shape_vec(shape, values.collect()).map_err(misfit)?, converged))
            }
            Self::InvalidOption(cause) => Err(Error::InvalidOption(cause)),
            Self::Numerical(cause) => Err(Error::Numerical(cause)),
            Self::InvalidData(cause) => Err(Error::InvalidData(cause)),
            Self::Limit(cause) => Err(Error::Limit(cause)),
            Self::Callback(cause) => Err(Error::Callback(cause)),
        }
    }
}

impl FoldJobs<'_> {
    /// A path's folds come together, so that a search which is cut short has whole scores. The jobs past the
    /// [count](Self::count) are of the later folds, one fold after another.
    fn path_and_fold(&self, job: usize) -> (&[usize], usize) {
        let (paths, folds) = (self.paths.len(), self.folds.len());
        match job.checked_sub(self.count()) {
            None => (&self.paths[job / folds], self.folds.start + job % folds),
            Some(later) => (&self.paths[later % paths], self.folds.end + later / paths),
        }
    }

    /// The number of jobs.
    pub fn count(&self) -> usize {
        self.paths.len() * self.folds.len()
    }

    /// Records the outcome of every job, or if that is cancelled, of those that are done. All `ranks` learn
    /// every outcome, and so all take the path that one process would.
    pub fn run_all(&self, ranks: Ranks, pool: Pool<'_>) -> Result<()> {
        let mut pending = self.resume(pool)?;
        let idle = pending.len().next_multiple_of(ranks.size()) - pending.len();
        let later = self.count()..self.paths.len() * (self.split.folds.len() - self.folds.start);
        pending
            .extend(later.filter(|&job| !lock(self.ahead).contains_key(&self.key(job))).take(idle));
        let work = self.split.work().saturating_mul(pending.len());
        let monitor = pool.monitor();
        let run = |pool: Pool<'_>, (): &mut (), job| self.run(job, pool);
        ranks.deal((pending, work), self.checkpoint, pool, run, |job, outcomes, is_own| {
            if job >= self.count() {
                lock(self.ahead).insert(self.key(job), outcomes);
                return Ok(());
            }
            if !is_own {
                self.count_as_done(monitor);
            }
            self.record(job, outcomes)
        })
    }

    /// Records the outcomes that are known, and returns the other jobs.
    fn resume(&self, pool: Pool<'_>) -> Result<Vec<usize>> {
        if self.checkpoint.is_none() && lock(self.ahead).is_empty() {
            return memory::collect(0..self.count());
        }
        let mut pending = Vec::new();
        for job in 0..self.count() {
            let key = self.key(job);
            let ahead = lock(self.ahead).remove(&key);
            match ahead.or_else(|| self.checkpoint.and_then(|file| file.get(key))) {
                Some(outcomes) => {
                    self.record(job, outcomes).map(|()| self.count_as_done(pool.monitor()))?
                }
                None => memory::push(&mut pending, job)?,
            }
        }
        Ok(pending)
    }

    /// What tells `job` from all others in the search.
    fn key(&self, job: usize) -> u64 {
        let (path, fold) = self.path_and_fold(job);
        let points = path.iter().map(|&index| &self.points[index]);
        let names = Vec::from_iter(points.map(|point| (&point.options, point.kernel)));
        // The rows tell a race on a sample, or inside an outer fold, from the others.
        digest(("search", self.split.len(), &self.split.folds[fold], fold, names))
    }

    /// What each of the job's points gives on its fold.
    fn run(&self, job: usize, pool: Pool<'_>) -> Result<Vec<FoldOutcome>> {
        let (Self { split, points, .. }, (path, fold)) = (self, self.path_and_fold(job));
        let (first, concurrent) = (&points[path[0]].params, self.count());
        let outputs = &self.criterion.outputs(&split.truth, &first.settings)?;
        if path.len() > 1 {
            let costs: Vec<f64> = path.iter().map(|&index| points[index].cost()).collect();
            match split.predict_path((first, &costs), fold, outputs, concurrent, pool) {
                Ok(by_cost) => return by_cost.into_iter().map(Ok).map(FoldOutcome::of).collect(),
                // One value of C that fails must not take the others with it.
                Err(error) => drop(FoldOutcome::of(Err(error))?),
            }
        }
        let alone = |&index: &usize| {
            FoldOutcome::of(split.predict(&points[index].params, fold, outputs, concurrent, pool))
        };
        path.iter().map(alone).collect()
    }

    /// Counts a job that was run elsewhere towards the progress.
    fn count_as_done(&self, monitor: &Monitor) {
        monitor.advance(self.split.fit_and_prediction());
    }

    /// Takes in what a job gave.
    fn record(&self, job: usize, outcomes: Vec<FoldOutcome>) -> Result<()> {
        self.checkpoint.iter().for_each(|file| file.put(self.key(job), &outcomes));
        let (Self { split, criterion, .. }, (path, fold)) = (self, self.path_and_fold(job));
        let width =
            split.width(&criterion.outputs(&split.truth, &self.points[path[0]].params.settings)?);
        let mut candidates = lock(&self.candidates);
        path.iter().zip(outcomes).try_for_each(|(&index, outcome)| {
            let predictions = outcome.into_predictions((split.folds[fold].len(), width));
            candidates[index].record(split, *criterion, fold, predictions, self.keeps_predictions)
        })
    }
}
