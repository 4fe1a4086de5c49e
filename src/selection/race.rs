//! Scoring many points on the same folds, and dropping those that fall clearly behind.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use crate::Result;
use crate::base::checkpoint::Checkpoint;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::base::threads::Pool;
use crate::machine::path;
use crate::selection::candidate::Candidate;
use crate::selection::criterion::Criterion;
use crate::selection::grid::Point;
use crate::selection::jobs::{FoldJobs, FoldOutcome};
use crate::selection::plateau;
use crate::selection::split::Split;

/// Two points are compared on this many parts of the rows that both have predicted.
const BLOCKS: usize = 10;

/// A point is hopeless once it trails the leader by this many standard errors.
const ELIMINATION_ERRORS: f64 = 2.5;

/// Scores that differ by less than this share of their size differ only in how they were summed.
const ROUNDING: f64 = 1e-12;

/// The points of a search, and what is known of each.
pub struct Race<'a> {
    pub split: &'a Split<'a>,
    pub ranks: Ranks,
    ahead: Mutex<HashMap<u64, Vec<FoldOutcome>>>,
    checkpoint: Option<&'a Checkpoint>,
    pub candidates: Vec<Candidate>,
    pub criterion: Criterion,
    /// The candidates from this one on are in the current heat, and are measured only against each other.
    heat: usize,
    /// The winner, if it was chosen by something other than its score.
    pub chosen: Option<usize>,
}

impl<'a> Race<'a> {
    pub fn new(
        split: &'a Split<'a>,
        criterion: Criterion,
        ranks: Ranks,
        checkpoint: Option<&'a Checkpoint>,
    ) -> Self {
        let (ahead, candidates) = Default::default();
        Self { split, ranks, ahead, checkpoint, candidates, criterion, heat: 0, chosen: None }
    }

    /// Has later points compete only among themselves, until the [winner](Self::winner) is asked for.
    pub fn begin_heat(&mut self) {
        self.heat = self.candidates.len();
    }

    /// Adds those of `points` that are new, and returns their numbers.
    fn enter(&mut self, points: Vec<Point>) -> Result<Vec<usize>> {
        let known = self.candidates.len();
        for point in points {
            if !self.candidates[..known].iter().any(|candidate| candidate.point.is_same(&point)) {
                memory::push(&mut self.candidates, Candidate::new(point, self.split.folds.len())?)?;
            }
        }
        memory::collect(known..self.candidates.len())
    }

    /// Scores all of `points` on every fold.
    pub fn score_all(&mut self, points: Vec<Point>, share: f64, pool: Pool<'_>) -> Result<()> {
        let indices = self.enter(points)?;
        self.run(&indices, 0..self.split.folds.len(), false, share, pool)
    }

    /// Scores those of `points` that are new, which is this `share` of the call. After each of the
    /// first three fifths of the folds, the hopeless ones drop out.
    pub fn eliminate(&mut self, points: Vec<Point>, share: f64, pool: Pool<'_>) -> Result<()> {
        let (incumbent, mut indices) = (self.best(), self.enter(points)?);
        let (count, mut done) = (self.split.folds.len(), 0);
        for fifths in [1, 2, 3, 5] {
            let end = (count * fifths).div_ceil(5);
            self.run(&indices, done..end, true, share / 4.0, pool)?;
            done = end;
            indices.retain(|&index| self.candidates[index].failure.is_none());
            if done < count {
                indices = self.survivors(indices, incumbent, done)?;
            }
        }
        let best = self.best();
        // A later point can move the middle of a plateau to one that has no predictions left. That only
        // spares the next points an early comparison.
        for (_, candidate) in
            self.candidates.iter_mut().enumerate().filter(|&(at, _)| Some(at) != best)
        {
            candidate.predicted = None;
        }
        Ok(())
    }

    /// Those candidates that might yet win, given the first `folds`. The most promising come first.
    fn survivors(
        &self,
        indices: Vec<usize>,
        incumbent: Option<usize>,
        folds: usize,
    ) -> Result<Vec<usize>> {
        let rows = memory::concat(&self.split.folds[..folds])?;
        let merit = |index: usize, rows: &[usize]| match &self.candidates[index].predicted {
            Some(predicted) => {
                let score = self.criterion.score(&self.split.truth, rows, predicted);
                score.map(|score| self.criterion.metric.merit(score))
            }
            None => Ok(f64::NAN),
        };
        let mut ranked = Vec::new();
        for index in incumbent.into_iter().chain(indices) {
            ranked.push((merit(index, &rows)?.max(f64::NEG_INFINITY), index));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(_, leader)) = ranked.first() else { return Ok(Vec::new()) };

        let blocks = self.split.divide(&rows, BLOCKS)?;
        let by_block =
            |index| blocks.iter().map(|rows| merit(index, rows)).collect::<Result<Vec<_>>>();
        let (leading, mut survivors) = (by_block(leader)?, Vec::new());
        for (_, index) in ranked.into_iter().filter(|&(_, index)| Some(index) != incumbent) {
            let lags = leading.iter().zip(by_block(index)?).map(|(leading, own)| leading - own);
            if !is_clearly_positive(lags.filter(|lag| lag.is_finite())) {
                survivors.push(index);
            }
        }
        Ok(survivors)
    }

    /// Scores the candidates at `indices` on `folds`. Whatever is done before an error stays recorded.
    fn run(
        &mut self,
        indices: &[usize],
        folds: Range<usize>,
        keeps_predictions: bool,
        share: f64,
        pool: Pool<'_>,
    ) -> Result<()> {
        let jobs = FoldJobs {
            split: self.split,
            criterion: self.criterion,
            points: self.candidates.iter().map(|candidate| candidate.point.clone()).collect(),
            paths: self.paths(indices),
            candidates: Mutex::new(&mut self.candidates),
            folds,
            ahead: &self.ahead,
            keeps_predictions,
            checkpoint: self.checkpoint,
        };
        self.split.expect(jobs.count(), share, pool);
        jobs.run_all(self.ranks, pool)
    }

    /// The candidates at `indices`, in sets that differ only in C and come in its order.
    fn paths(&self, indices: &[usize]) -> Vec<Vec<usize>> {
        let (mut paths, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for &index in indices {
            let Point { params, options, kernel } = &self.candidates[index].point;
            let others: Vec<_> = options.iter().filter(|option| option.0 != "C").collect();
            let at = match path::suits(params) && self.split.truth.targets.len() == 1 {
                true => *known.entry((others, kernel)).or_insert(paths.len()),
                false => paths.len(),
            };
            paths.resize(paths.len().max(at + 1), Vec::new());
            paths[at].push(index);
        }
        let cost = |&index: &usize| self.candidates[index].point.cost();
        paths.iter_mut().for_each(|path| path.sort_by(|a, b| cost(a).total_cmp(&cost(b))));
        paths
    }

    /// The best of all the points.
    pub fn winner(&self) -> Option<usize> {
        self.chosen.or_else(|| self.best_of(0..self.candidates.len()))
    }

    /// The best point of this heat.
    pub fn best(&self) -> Option<usize> {
        self.best_where(|_| true)
    }

    /// The best of some points of this heat.
    pub fn best_where(&self, wanted: impl Fn(&Candidate) -> bool) -> Option<usize> {
        self.best_of((self.heat..self.candidates.len()).filter(|&at| wanted(&self.candidates[at])))
    }

    /// Of those that have done the most folds, the one with the best score. A tie goes to the better labels,
    /// and then to the middle of the plateau.
    fn best_of(&self, indices: impl Iterator<Item = usize>) -> Option<usize> {
        let is_scored =
            |candidate: &Candidate| candidate.failure.is_none() && !candidate.score.is_nan();
        let mut field = Vec::from_iter(indices.filter(|&at| is_scored(&self.candidates[at])));
        let mut keep_highest = |merit: &dyn Fn(&Candidate) -> f64| {
            let merit = |&at: &usize| merit(&self.candidates[at]).max(f64::MIN);
            let best = field.iter().map(merit).fold(f64::MIN, f64::max);
            field.retain(|at| merit(at) >= best - ROUNDING * best.abs());
        };
        keep_highest(&|candidate| candidate.folds() as f64);
        keep_highest(&|candidate| self.criterion.metric.merit(candidate.score));
        keep_highest(&|candidate| candidate.label_merit);
        let points = Vec::from_iter(field.iter().map(|&at| &self.candidates[at].point));
        plateau::middle(&points).map(|place| field[place])
    }
}

/// Whether the mean of `samples` is above 0 by [`ELIMINATION_ERRORS`] standard errors.
fn is_clearly_positive(samples: impl Iterator<Item = f64>) -> bool {
    let samples: ndarray::Array1<f64> = samples.collect();
    samples.len() >= BLOCKS / 2
        && samples.sum() > ELIMINATION_ERRORS * samples.std(1.0) * (samples.len() as f64).sqrt()
}
