//! The jobs of a race: each predicts one fold, for some points that differ only in C.

use std::ops::Range;
use std::sync::Mutex;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::base::checkpoint::digest;
use crate::base::threads::{Pool, Work, lock};
use crate::selection::dealer::Jobs;
use crate::selection::grid::Point;
use crate::selection::race::Entry;
use crate::selection::split::{Forecast, Split};
use crate::{Error, Metric, Result};

/// Some of a race's points, on some of its folds.
pub struct Lap<'a> {
    pub split: &'a Split<'a>,
    pub metric: Metric,
    /// By entry.
    pub points: Vec<Point>,
    pub entries: Mutex<&'a mut [Entry]>,
    /// The entries that run, in sets that differ only in C and come in its order.
    pub paths: Vec<Vec<usize>>,
    pub folds: Range<usize>,
    pub keeps_predictions: bool,
}

/// What one point gave on one fold, in a form that travels.
#[derive(Serialize, Deserialize)]
pub enum Verdict {
    /// The fold's predictions by row. Each has its bits reversed, so that a label takes few bytes.
    Predicted {
        values: Vec<u64>,
        converged: bool,
    },
    InvalidOption(String),
    Numerical(String),
}

impl Verdict {
    /// An error that is the point's own, as when nu is infeasible, is a verdict. Others end the search.
    fn of(forecast: Result<Forecast>) -> Result<Self> {
        match forecast {
            Ok(Forecast { outputs, converged, .. }) => {
                let values = outputs[0].iter().map(|value| value.to_bits().reverse_bits());
                Ok(Self::Predicted { values: values.collect(), converged })
            }
            Err(Error::InvalidOption(cause)) => Ok(Self::InvalidOption(cause)),
            Err(Error::Numerical(cause)) => Ok(Self::Numerical(cause)),
            Err(error) => Err(error),
        }
    }

    /// The predictions, which have this `shape`, and whether their fit converged.
    fn into_forecast(self, shape: (usize, usize)) -> Result<(Array2<f64>, bool)> {
        match self {
            Self::Predicted { values, converged } => {
                let values = values.into_iter().map(|bits| f64::from_bits(bits.reverse_bits()));
                let misfit = |_| Error::InvalidData("its saved predictions are damaged".to_owned());
                Ok((Array2::from_shape_vec(shape, values.collect()).map_err(misfit)?, converged))
            }
            Self::InvalidOption(cause) => Err(Error::InvalidOption(cause)),
            Self::Numerical(cause) => Err(Error::Numerical(cause)),
        }
    }
}

impl Lap<'_> {
    /// A path's folds come together, so that a search which is cut short has whole scores.
    fn path_and_fold(&self, job: usize) -> (&[usize], usize) {
        (&self.paths[job / self.folds.len()], self.folds.start + job % self.folds.len())
    }
}

impl Jobs for Lap<'_> {
    type Outcome = Vec<Verdict>;

    fn count(&self) -> usize {
        self.paths.len() * self.folds.len()
    }

    fn work(&self) -> Work {
        self.split.work()
    }

    fn key(&self, job: usize) -> u64 {
        let (path, fold) = self.path_and_fold(job);
        let points = path.iter().map(|&runner| &self.points[runner]);
        let names = Vec::from_iter(points.map(|point| (&point.options, point.kernel)));
        // The rows tell a race on a sample from that on all.
        digest(("search", self.split.len(), fold, names))
    }

    fn run(&self, job: usize, pool: Pool<'_>) -> Result<Vec<Verdict>> {
        let (Self { split, points, .. }, (path, fold)) = (self, self.path_and_fold(job));
        let (first, rivals) = (&points[path[0]].params, self.count());
        let output = self.metric.output(first)?;
        if path.len() > 1 {
            let costs: Vec<f64> = path.iter().map(|&runner| points[runner].cost()).collect();
            match split.forecast_path((first, &costs), fold, output, rivals, pool) {
                Ok(forecasts) => return forecasts.into_iter().map(Ok).map(Verdict::of).collect(),
                // One value of C that fails must not take the others with it.
                Err(error) => drop(Verdict::of(Err(error))?),
            }
        }
        let alone = |&runner: &usize| {
            Verdict::of(split.forecast(&points[runner].params, fold, &[output], rivals, pool))
        };
        path.iter().map(alone).collect()
    }

    fn skip(&self, pool: Pool<'_>) {
        pool.monitor().advance(self.split.fit_and_forecast());
    }

    fn record(&self, job: usize, verdicts: Vec<Verdict>) -> Result<()> {
        let (Self { split, metric, .. }, (path, fold)) = (self, self.path_and_fold(job));
        let width = split.truth.width(metric.output(&self.points[path[0]].params)?);
        let mut entries = lock(&self.entries);
        path.iter().zip(verdicts).try_for_each(|(&runner, verdict)| {
            let forecast = verdict.into_forecast((split.folds[fold].len(), width));
            entries[runner].record(split, *metric, fold, forecast, self.keeps_predictions)
        })
    }
}
