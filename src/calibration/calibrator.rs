//! A fitted map from a row's scores to its class probabilities.

use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_CLASSES;
use crate::base::memory;
use crate::base::threads::{Pool, Work};
use crate::calibration::coupling::couple;
use crate::calibration::curve::Curve;
use crate::calibration::fallback::{Fallback, vote};
use crate::calibration::metrics::check_truth;
use crate::calibration::probabilities::{normalise, pairs};
use crate::calibration::temperature::Softmax;
use crate::calibration::{Calibration, Sample};

/// Fitting a curve takes about a tenth of a microsecond a score.
const WORK_PER_SCORE: Work = 5_000;

/// Turns scores, from a Mercer model or from anywhere else, into class probabilities.
///
/// Scores have a row for each example and a column for each class. Two classes may instead have one
/// column, positive for the second class.
///
/// ```
/// use mercer::{Calibration, Calibrator};
/// use ndarray::array;
///
/// let held_out = array![[-2.1], [-1.2], [-0.4], [0.3], [-0.1], [0.8], [1.5], [2.2]];
/// let classes = [0, 0, 0, 0, 1, 1, 1, 1];
/// let calibrator = Calibrator::fit(Calibration::Platt, held_out.view(), &classes, None)?;
/// let probabilities = calibrator.probabilities(array![[2.0]].view())?;
/// assert!(probabilities[[0, 1]] > 0.8);
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibrator {
    // Through serde, the names and order of the fields here and below are public.
    pub(crate) classes: usize,
    /// The scores that a row has.
    pub(crate) width: usize,
    pub(crate) map: ScoreMap,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Map")]
pub enum ScoreMap {
    /// A curve for each class, normalised; or for the second of two classes alone.
    Classes(Vec<Curve>),
    /// A curve for each pair of classes, coupled.
    Pairs(Vec<Curve>),
    Softmax(Softmax),
}

impl Calibrator {
    /// Fits to the `scores` of rows that the scorer was not trained on, and their true `classes`,
    /// counting from 0. A weight of w equals w copies of the row, once any weights that average
    /// under 1 are scaled to average 1.
    ///
    /// Scores that are too few, or say nothing about the classes, give a [warning](Self::warnings) and
    /// probabilities near the prior that keep the raw labels.
    pub fn fit(
        method: Calibration,
        scores: ArrayView2<'_, f64>,
        classes: &[usize],
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let (rows, width) = scores.dim();
        let count = width.max(2);
        ensure!(rows > 0, InvalidData, "there are no rows");
        ensure!(width > 0, InvalidData, "the scores have no columns");
        ensure!(
            count <= MAX_CLASSES,
            Limit,
            "{count} classes are too many; the limit is {MAX_CLASSES}"
        );
        check_truth(rows, count, classes, weights)?;
        check_finite(scores)?;
        let weights = weights.map_or_else(|| memory::filled(1.0, rows), memory::copied)?;
        Pool::run(Some(1), 0, None, |pool| {
            Self::fit_classes(method, scores, classes, &weights, pool)
        })
    }

    /// As [`fit`](Self::fit), for input that is known to be sound. It may have no rows.
    pub(crate) fn fit_classes(
        method: Calibration,
        scores: ArrayView2<'_, f64>,
        classes: &[usize],
        weights: &[f64],
        pool: Pool<'_>,
    ) -> Result<Self> {
        let width = scores.ncols();
        let count = width.max(2);
        let by_class = one_a_class(scores)?;
        let sample = |column: usize| -> Result<Sample> {
            let positive = classes.iter().map(|&class| class == column + count - width);
            Ok(Sample {
                scores: memory::collect(scores.column(column).iter().copied())?,
                positive: memory::collect(positive)?,
                weights: memory::copied(weights)?,
            })
        };
        let mut has_softmax = false;
        for column in (0..width).filter(|_| method == Calibration::Temperature) {
            has_softmax = has_softmax || sample(column)?.ranked()?.has_signal();
        }
        if has_softmax && let Some(softmax) = Softmax::fit(by_class.view(), classes, weights) {
            let map = ScoreMap::Softmax(softmax);
            return Ok(Self { classes: count, width, map, fallback: None, warnings: Vec::new() });
        }
        let curves = pool.map(0..width, scores.len() * WORK_PER_SCORE, |_, (), column| {
            Curve::fit(method, &sample(column)?)
        })?;
        let flat = (0..count).filter(|&class| curves[class.min(width - 1)].is_flat());
        let mut fallback = Fallback::new(count, flat);
        if let Some(fallback) = &mut fallback {
            fallback.discount_bias(by_class.view(), classes, weights);
        }
        let warnings = warnings(&curves, "classes");
        Ok(Self { classes: count, width, map: ScoreMap::Classes(curves), fallback, warnings })
    }

    /// Fits Platt's method or isotonic regression to a sample for each pair of one-vs-one, positive
    /// for the pair's second class.
    pub(crate) fn fit_pairs(
        method: Calibration,
        classes: usize,
        samples: &[Sample],
        pool: Pool<'_>,
    ) -> Result<Self> {
        let work = samples.iter().map(|sample| sample.scores.len() * WORK_PER_SCORE).sum();
        let curves = pool.map(samples.iter(), work, |_, (), sample| Curve::fit(method, sample))?;
        let flat = pairs(classes).zip(&curves).filter(|(_, curve)| curve.is_flat());
        let fallback = Fallback::new(classes, flat.flat_map(|(pair, _)| [pair.0, pair.1]));
        let warnings = warnings(&curves, "pairs of classes");
        Ok(Self { classes, width: curves.len(), map: ScoreMap::Pairs(curves), fallback, warnings })
    }

    /// For a model whose label maximises class weight × probability, so that the raw labels which it
    /// keeps are kept under that rule.
    pub(crate) fn with_class_weights(mut self, class_weights: &[f64]) -> Self {
        if let Some(fallback) = &mut self.fallback {
            fallback.class_weights = class_weights.to_vec();
        }
        self
    }

    /// Sigmoids for the pairs, from the slope and intercept of each one's log-odds.
    pub(crate) fn of_pair_lines(classes: usize, lines: impl Iterator<Item = [f64; 2]>) -> Self {
        let curves: Vec<Curve> = lines.map(Curve::of_line).collect();
        let (width, map) = (curves.len(), ScoreMap::Pairs(curves));
        Self { classes, width, map, fallback: None, warnings: Vec::new() }
    }

    /// What [`of_pair_lines`](Self::of_pair_lines) takes, if that is all there is to the calibrator.
    pub(crate) fn pair_lines(&self) -> Option<Vec<[f64; 2]>> {
        let (ScoreMap::Pairs(curves) | ScoreMap::Classes(curves)) = &self.map else { return None };
        let is_plain = self.fallback.is_none() && (self.is_pairwise() || self.width == 1);
        is_plain.then(|| curves.iter().map(Curve::line).collect())?
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// Why the probabilities may say little. Empty when all is well.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The probability of each class, for each row of scores like those that were fitted.
    pub fn probabilities(&self, scores: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        ensure!(
            scores.ncols() == self.width,
            InvalidData,
            "the scores have {} columns, but the calibrator was fitted to {}",
            scores.ncols(),
            self.width
        );
        check_finite(scores)?;
        let mut all = memory::zeros(scores.nrows(), self.classes)?;
        let mut scratch = memory::filled(0.0, self.scratch_len())?;
        let (mut given, mut probabilities) = (vec![0.0; self.width], vec![0.0; self.classes]);
        for (row, mut out) in scores.outer_iter().zip(all.outer_iter_mut()) {
            given.iter_mut().zip(row).for_each(|(to, &score)| *to = score);
            self.apply(&given, &mut scratch, &mut probabilities);
            out.iter_mut().zip(&probabilities).for_each(|(to, &probability)| *to = probability);
        }
        Ok(all)
    }

    /// Whether [`apply`](Self::apply) takes a score for each pair of classes.
    pub(crate) fn is_pairwise(&self) -> bool {
        matches!(self.map, ScoreMap::Pairs(_))
    }

    /// The scores that [`apply`](Self::apply) takes.
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The scratch that [`apply`](Self::apply) needs.
    pub(crate) fn scratch_len(&self) -> usize {
        if self.is_pairwise() { self.classes * self.classes } else { 0 }
    }

    /// One row's probabilities, from its finite scores. This allocates nothing.
    pub(crate) fn apply(&self, scores: &[f64], scratch: &mut [f64], probabilities: &mut [f64]) {
        let both = [0.0, scores[0]];
        let by_class = if self.width == 1 { &both } else { scores };
        match &self.map {
            ScoreMap::Classes(curves) | ScoreMap::Pairs(curves) if self.width == 1 => {
                let second = curves[0].probability(scores[0]);
                probabilities.copy_from_slice(&[1.0 - second, second]);
            }
            ScoreMap::Classes(curves) => {
                probabilities.iter_mut().zip(answers(curves, scores)).for_each(|(to, p)| *to = p);
                normalise(probabilities);
            }
            ScoreMap::Pairs(curves) => couple(answers(curves, scores), scratch, probabilities),
            ScoreMap::Softmax(softmax) => {
                probabilities.copy_from_slice(by_class);
                softmax.apply(probabilities);
            }
        }
        if let Some(fallback) = &self.fallback {
            let votes = self.is_pairwise() && self.width > 1;
            let raw = if votes { vote(scores, self.classes, scratch) } else { by_class };
            fallback.apply(raw, probabilities);
        }
    }

    /// Whether the invariants hold for this many classes, which after deserialising is not known.
    pub(crate) fn is_consistent(&self, classes: usize) -> bool {
        let map = match &self.map {
            ScoreMap::Classes(curves) | ScoreMap::Pairs(curves) => {
                curves.len() == self.width && curves.iter().all(Curve::is_consistent)
            }
            ScoreMap::Softmax(softmax) => softmax.is_consistent(),
        };
        map && self.classes == classes
            && (2..=MAX_CLASSES).contains(&classes)
            && self.fallback.as_ref().is_none_or(|fallback| fallback.is_consistent(classes))
            && match self.is_pairwise() {
                true => self.width == classes * (classes - 1) / 2,
                false => self.width == classes || (self.width, classes) == (1, 2),
            }
    }
}

fn answers(curves: &[Curve], scores: &[f64]) -> impl Iterator<Item = f64> {
    curves.iter().zip(scores).map(|(curve, &score)| curve.probability(score))
}

/// The scores with a column for each class: a lone column gains a first one of zeros.
fn one_a_class(scores: ArrayView2<'_, f64>) -> Result<CowArray<'_, f64, Ix2>> {
    if scores.ncols() > 1 {
        return Ok(scores.into());
    }
    let mut both = memory::zeros(scores.nrows(), 2)?;
    both.column_mut(1).assign(&scores.column(0));
    Ok(both.into())
}

fn check_finite(scores: ArrayView2<'_, f64>) -> Result<()> {
    match scores.indexed_iter().find(|(_, score)| !score.is_finite()) {
        Some(((row, column), score)) => bail!(
            InvalidData,
            "the score in row {row}, column {column} (counting from 0) is {score}, not a finite number"
        ),
        None => Ok(()),
    }
}

/// One warning for all the flat curves, each of which is about one of `subjects`.
fn warnings(curves: &[Curve], subjects: &str) -> Vec<String> {
    let scope = match curves.iter().filter(|curve| curve.is_flat()).count() {
        0 => return Vec::new(),
        flat if flat == curves.len() => String::new(),
        flat => format!(" for {flat} of the {} {subjects}", curves.len()),
    };
    vec![format!(
        "calibration found too few held-out scores, or no signal in them{scope}; those probabilities stay near the classes' shares, and keep the raw labels"
    )]
}
