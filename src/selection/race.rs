//! Scoring many points on the same folds, and dropping those that fall clearly behind.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use ndarray::Array2;

use crate::base::threads::Pool;
use crate::machine::path;
use crate::selection::dealer::{Dealer, Jobs};
use crate::selection::grid::Point;
use crate::selection::lap::Lap;
use crate::selection::split::Split;
use crate::{Error, Metric, Result, Trial};

/// Two points are compared on this many parts of the rows that both have predicted.
const BLOCKS: usize = 10;

/// A point is hopeless once it trails the leader by this many standard errors.
const HOPELESS: f64 = 2.5;

/// The points of a search, and what is known of each.
pub struct Race<'a> {
    pub split: &'a Split<'a>,
    pub dealer: &'a Dealer,
    pub entries: Vec<Entry>,
    metric: Metric,
}

pub struct Entry {
    pub point: Point,
    /// The metric over all the folds that are done.
    score: f64,
    /// By fold, once it is done.
    fold_scores: Vec<Option<f64>>,
    /// By row. It is kept only while a score or a comparison may need it.
    predicted: Option<Array2<f64>>,
    converged: bool,
    /// The earliest fold that failed, and why.
    pub failure: Option<(usize, Error)>,
}

impl<'a> Race<'a> {
    pub fn new(split: &'a Split<'a>, metric: Metric, dealer: &'a Dealer) -> Self {
        Self { split, dealer, entries: Vec::new(), metric }
    }

    /// Adds those of `points` that are new, and returns their numbers.
    fn enter(&mut self, points: Vec<Point>) -> Vec<usize> {
        let known = self.entries.len();
        for point in points {
            if !self.entries[..known].iter().any(|entry| entry.point.options == point.options) {
                self.entries.push(Entry {
                    point,
                    score: f64::NAN,
                    fold_scores: vec![None; self.split.folds.len()],
                    predicted: None,
                    converged: true,
                    failure: None,
                });
            }
        }
        (known..self.entries.len()).collect()
    }

    /// Scores all of `points` on every fold.
    pub fn score_all(&mut self, points: Vec<Point>, pool: Pool<'_>) -> Result<()> {
        let runners = self.enter(points);
        self.run(&runners, 0..self.split.folds.len(), false, 1.0, pool)
    }

    /// Scores those of `points` that are new, which is this `share` of the call. After each of the
    /// first three fifths of the folds, the hopeless ones drop out.
    pub fn heat(&mut self, points: Vec<Point>, share: f64, pool: Pool<'_>) -> Result<()> {
        let (champion, mut runners) = (self.best(), self.enter(points));
        let (count, mut done) = (self.split.folds.len(), 0);
        for fifths in [1, 2, 3, 5] {
            let end = (count * fifths).div_ceil(5);
            self.run(&runners, done..end, true, share / 4.0, pool)?;
            done = end;
            runners.retain(|&runner| self.entries[runner].failure.is_none());
            if done < count {
                runners = self.hopeful(runners, champion, done);
            }
        }
        let best = self.best();
        for (_, entry) in self.entries.iter_mut().enumerate().filter(|&(at, _)| Some(at) != best) {
            entry.predicted = None;
        }
        Ok(())
    }

    /// Those `runners` that might yet win, given the first `folds`. The most promising come first.
    fn hopeful(&self, runners: Vec<usize>, champion: Option<usize>, folds: usize) -> Vec<usize> {
        let rows = self.split.folds[..folds].concat();
        let merit = |entry: usize, rows: &[usize]| {
            self.entries[entry].predicted.as_ref().map_or(f64::NAN, |predicted| {
                self.metric.merit(self.split.truth.score(self.metric, rows, predicted.view()))
            })
        };
        let field = champion.into_iter().chain(runners);
        let mut ranked: Vec<(f64, usize)> =
            field.map(|entry| (merit(entry, &rows).max(f64::NEG_INFINITY), entry)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(_, leader)) = ranked.first() else { return Vec::new() };

        let blocks = self.split.divide(&rows, BLOCKS);
        let bar: Vec<f64> = blocks.iter().map(|rows| merit(leader, rows)).collect();
        let has_hope = |&entry: &usize| {
            let lags = blocks.iter().zip(&bar).map(|(rows, bar)| bar - merit(entry, rows));
            Some(entry) != champion && !is_clearly_positive(lags.filter(|lag| lag.is_finite()))
        };
        ranked.into_iter().map(|(_, entry)| entry).filter(has_hope).collect()
    }

    /// Scores `runners` on `folds`. Whatever is done before an error stays recorded.
    fn run(
        &mut self,
        runners: &[usize],
        folds: Range<usize>,
        keeps_predictions: bool,
        share: f64,
        pool: Pool<'_>,
    ) -> Result<()> {
        let lap = Lap {
            split: self.split,
            metric: self.metric,
            points: self.entries.iter().map(|entry| entry.point.clone()).collect(),
            paths: self.paths(runners),
            entries: Mutex::new(&mut self.entries),
            folds,
            keeps_predictions,
        };
        self.split.expect(lap.count(), share, pool);
        self.dealer.run(&lap, pool)
    }

    /// `runners`, in sets that differ only in C and come in its order.
    fn paths(&self, runners: &[usize]) -> Vec<Vec<usize>> {
        let (mut paths, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for &runner in runners {
            let Point { params, options, kernel } = &self.entries[runner].point;
            let others: Vec<_> = options.iter().filter(|option| option.0 != "C").collect();
            let at = match path::suits(params) {
                true => *known.entry((others, kernel)).or_insert(paths.len()),
                false => paths.len(),
            };
            paths.resize(paths.len().max(at + 1), Vec::new());
            paths[at].push(runner);
        }
        let cost = |&runner: &usize| self.entries[runner].point.cost();
        paths.iter_mut().for_each(|path| path.sort_by(|a, b| cost(a).total_cmp(&cost(b))));
        paths
    }

    /// The best of the points that have done the most folds.
    pub fn best(&self) -> Option<usize> {
        self.best_where(|_| true)
    }

    /// As [`best`](Self::best), among some points. A tie goes to the lower C, then to the earlier.
    pub fn best_where(&self, wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
        let rank =
            |entry: &Entry| (entry.folds(), self.metric.merit(entry.score), -entry.point.cost());
        let scored = |entry: &Entry| entry.failure.is_none() && !entry.score.is_nan();
        let field = self.entries.iter().enumerate().filter(|(_, e)| scored(e) && wanted(e));
        field
            .reduce(|best, next| if rank(next.1) > rank(best.1) { next } else { best })
            .map(|best| best.0)
    }

    /// What became of an entry, in a search whose data has `all` rows.
    pub fn trial(&self, entry: &Entry, all: usize) -> Trial {
        let is_sound = entry.failure.is_none();
        let done = self.split.folds.iter().zip(&entry.fold_scores);
        let rows =
            done.filter(|(_, score)| is_sound && score.is_some()).map(|(rows, _)| rows.len());
        let rows: usize = rows.sum();
        let mut params = entry.point.params.clone();
        params.is_tuned = true;
        Trial {
            options: entry.point.options.clone(),
            params,
            score: if is_sound { entry.score } else { f64::NAN },
            fold_scores: entry.fold_scores.iter().map(|score| score.unwrap_or(f64::NAN)).collect(),
            rows,
            complete: rows == all,
            converged: entry.converged,
            error: entry.failure.as_ref().map(|(_, error)| error.to_string()),
        }
    }
}

impl Entry {
    /// The folds that are done.
    pub fn folds(&self) -> usize {
        self.fold_scores.iter().flatten().count()
    }

    /// Takes in one fold's predictions and whether their fit converged, or else why it failed.
    pub fn record(
        &mut self,
        split: &Split<'_>,
        metric: Metric,
        fold: usize,
        forecast: Result<(Array2<f64>, bool)>,
        keeps_predictions: bool,
    ) -> Result<()> {
        let (forecast, converged) = match forecast {
            Ok(forecast) => forecast,
            Err(error) => {
                let failures = self.failure.take().into_iter().chain([(fold, error)]);
                (self.failure, self.predicted) = (failures.min_by_key(|failure| failure.0), None);
                return Ok(());
            }
        };
        let mut predicted = match self.predicted.take() {
            Some(predicted) => predicted,
            None => split.table(metric.output(&self.point.params)?)?,
        };
        split.place(fold, &forecast, &mut predicted);
        self.converged &= converged;
        self.fold_scores[fold] =
            Some(split.truth.score(metric, &split.folds[fold], predicted.view()));
        if self.failure.is_none() {
            let done = split.folds.iter().zip(&self.fold_scores).filter(|done| done.1.is_some());
            let rows: Vec<usize> = done.flat_map(|(rows, _)| rows).copied().collect();
            self.score = split.truth.score(metric, &rows, predicted.view());
            self.predicted = (keeps_predictions || rows.len() < split.len()).then_some(predicted);
        }
        Ok(())
    }
}

/// Whether the mean of `samples` is above 0 by [`HOPELESS`] standard errors.
fn is_clearly_positive(samples: impl Iterator<Item = f64>) -> bool {
    let samples: ndarray::Array1<f64> = samples.collect();
    samples.len() >= BLOCKS / 2
        && samples.sum() > HOPELESS * samples.std(1.0) * (samples.len() as f64).sqrt()
}
