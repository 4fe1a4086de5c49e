//! A model's own functions, from its public accessors, and whether it predicts with them.

use mercer::Machine::*;
use mercer::{Data, Model, Output};
use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::findings::{Fault, Findings, require};
use crate::formulas::Gram;
use crate::precise::Precise;
use crate::support::{Set, argmax};

/// The share of a score's size that counts as `f64`'s own rounding.
const ROUNDING: f64 = 512.0 * f64::EPSILON;

/// The share of its size by which a term errs here, in `f64` and in double-double.
const TERM_ERRORS: [f64; 2] = [128.0 * f64::EPSILON, 1e-29];

/// Terms are computed in double-double until a score is known to this share of the tolerance.
const RESOLUTION: f64 = 1e-3;

/// A function's value at a row, without its offset.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub value: Precise,
    /// The sum of the terms' sizes.
    pub size: f64,
    /// How far `value` may be from the truth.
    pub error: f64,
}

pub struct Functions<'a> {
    pub model: &'a Model,
    /// Training rows × functions.
    pub coefficients: Array2<f64>,
    pub offsets: Vec<Precise>,
    /// For each function, how far the model's offset may be from that in `offsets`.
    pub offset_errors: Vec<f64>,
    /// For each function, the factor that takes a score to the units in which it was solved.
    pub units: Vec<f64>,
    /// The tolerance in those units, as scaled for small targets or scores.
    pub tolerance: f64,
    /// Training rows × functions.
    pub scores: Array2<Score>,
}

impl<'a> Functions<'a> {
    pub fn new(model: &'a Model, set: &Set, gram: &impl Gram) -> Self {
        let (count, problems) = (model.offsets().len(), &model.report().problems);
        let mut coefficients = Array2::zeros((set.y.len(), count));
        for (&row, given) in model.support_indices().iter().zip(model.coefficients().outer_iter()) {
            let own = model.classes().iter().position(|&label| label == set.y[row]);
            let is_in = |(a, b)| own == Some(a) || own == Some(b);
            let functions = match is_pairwise(model) {
                true => Vec::from_iter(pairs(model).map(is_in)),
                false => vec![true; count],
            };
            for (function, &coefficient) in (0..count).filter(|&at| functions[at]).zip(given) {
                coefficients[[row, function]] = coefficient;
            }
        }
        let unit = |function: usize| match model.machine() {
            NuSvc if problems[function].rho_or_epsilon > 0.0 => problems[function].rho_or_epsilon,
            LeeLinWahba => (count - 1) as f64,
            _ => 1.0,
        };
        let mut functions = Self {
            model,
            coefficients,
            offsets: model.offsets().iter().map(|&offset| offset.into()).collect(),
            offset_errors: vec![0.0; count],
            units: (0..count).map(unit).collect(),
            tolerance: number(model, "tolerance"),
            scores: Array2::default((0, count)),
        };

        let rows = Vec::from_iter((0..set.y.len()).filter(|&row| set.weights[row] > 0.0));
        let scale = match model.machine() {
            EpsilonSvr | NuSvr => {
                let mean: f64 = rows.iter().map(|&row| set.y[row] / rows.len() as f64).sum();
                largest(rows.iter().map(|&row| set.y[row] - mean))
            }
            OneClass => {
                let scores = functions.scores_at(gram, f64::INFINITY);
                let diagonal = largest(rows.iter().map(|&row| gram.value(row, row).0));
                let least = 1e-4 * functions.coefficients.sum().min(1.0) * diagonal;
                largest(rows.iter().map(|&row| scores[[row, 0]].value.high)).max(least)
            }
            _ => 1.0,
        };
        functions.tolerance *= if scale.is_normal() { scale.min(1.0) } else { 1.0 };
        functions.scores = functions.scores_at(gram, RESOLUTION);
        functions
    }

    /// With the offsets that the model's predictions on its training `data` imply. That is for a linear
    /// kernel on centred columns, whose offsets are not the raw kernel's.
    pub fn centred(mut self, data: &Data<'_>) -> Self {
        let predicted = self.predicted(data).unwrap();
        for (function, scores) in self.scores.columns().into_iter().enumerate() {
            let implied = scores.iter().zip(predicted.column(function)).map(|(s, &f)| -s.value + f);
            let mut implied = Vec::from_iter(implied);
            implied.sort_by(|a, b| a.high.total_cmp(&b.high));
            self.offsets[function] = implied[implied.len() / 2];
            self.offset_errors[function] =
                (self.tolerance_of(function) / 4.0).max(ROUNDING * scores[0].size);
        }
        self
    }

    /// The tolerance in the units of a function's scores.
    pub fn tolerance_of(&self, function: usize) -> f64 {
        self.tolerance / self.units[function]
    }

    /// Rows × functions, each to within this `share` of the tolerance if double-double can.
    fn scores_at(&self, gram: &impl Gram, share: f64) -> Array2<Score> {
        let support = self.model.support_indices();
        let tolerance = self.tolerance / largest(self.units.iter().copied());
        let coarsest = share * tolerance / support.len() as f64;
        let terms = Vec::from_iter(support.iter().map(|&vector| {
            let all = self.coefficients.row(vector).to_vec();
            let used = all.iter().copied().enumerate().filter(|term| term.1 != 0.0);
            (vector, Vec::from_iter(used), largest(all))
        }));
        let mut scores = Array2::<Score>::default((gram.rows(), self.offsets.len()));
        for (row, mut scores) in scores.outer_iter_mut().enumerate() {
            let scores = scores.as_slice_mut().unwrap();
            for (vector, coefficients, most) in &terms {
                let (value, size) = gram.value::<f64>(row, *vector);
                let is_coarse = TERM_ERRORS[0] * most * size > coarsest;
                let precise = is_coarse.then(|| gram.value::<Precise>(row, *vector).0);
                for &(function, beta) in coefficients {
                    let score = &mut scores[function];
                    score.value = score.value + precise.map_or((value * beta).into(), |k| k * beta);
                    score.size += beta.abs() * size;
                    score.error += beta.abs() * size * TERM_ERRORS[usize::from(is_coarse)];
                }
            }
        }
        scores
    }

    /// The functions' values, with their offsets, as rows × functions.
    pub fn values(&self, scores: &Array2<Score>) -> Array2<f64> {
        Array2::from_shape_fn(scores.dim(), |at| (scores[at].value + self.offsets[at.1]).high)
    }

    fn output(&self) -> Output {
        if is_pairwise(self.model) { Output::PairScores } else { Output::Scores }
    }

    fn predicted(&self, data: &Data<'_>) -> mercer::Result<Array2<f64>> {
        if is_pairwise(self.model) { self.model.pair_scores(data) } else { self.model.scores(data) }
    }

    /// Checks the predictions for the training rows, which are `data`.
    pub fn check_training_rows(&self, data: &Data<'_>, findings: &mut Findings) {
        self.check_predictions(data, &self.scores, "training row", findings);
    }

    /// Checks the predictions for `data`, whose kernel values are `gram`.
    pub fn check_new_rows(&self, data: &Data<'_>, gram: &impl Gram, findings: &mut Findings) {
        self.check_predictions(data, &self.scores_at(gram, RESOLUTION), "new row", findings);
    }

    fn check_predictions(
        &self,
        data: &Data<'_>,
        scores: &Array2<Score>,
        what: &str,
        findings: &mut Findings,
    ) {
        /// About so many rows are predicted alone too.
        const ALONE: usize = 40;
        let (predicted, labels) = match (self.predicted(data), self.model.predict(data)) {
            (Ok(predicted), Ok(labels)) => (predicted, labels),
            (Err(error), _) | (_, Err(error)) => {
                return findings.add(Fault::Failure, format!("{what}s: {error}"));
            }
        };
        let (values, mut predictor) = (self.values(scores), self.model.predictor().unwrap());
        assert_eq!(predicted.dim(), values.dim());
        for (row, (values, predicted)) in
            values.outer_iter().zip(predicted.outer_iter()).enumerate()
        {
            let mut doubts = Array1::zeros(values.len());
            for (function, score) in scores.row(row).iter().enumerate() {
                let rounding = ROUNDING * (score.size + self.offsets[function].high.abs());
                let unknown = score.error + self.offset_errors[function];
                let allowed = rounding.max(self.tolerance_of(function) / 4.0);
                let (found, value) = (predicted[function], values[function]);
                require!(
                    findings,
                    Score,
                    (found - value).abs() <= allowed + unknown,
                    "{what} {row} scores {found:e}, and not {value:e} ± {allowed:.1e}"
                );
                doubts[function] = rounding + unknown + f64::MIN_POSITIVE / f64::EPSILON;
            }
            let label = match self.model.machine() {
                EpsilonSvr | NuSvr => Some(predicted[0]),
                _ => self.label(values, doubts.view()),
            };
            require!(
                findings,
                Label,
                label.is_none_or(|label| label == labels[row]),
                "{what} {row} is labelled {}, but its functions give {values:e}",
                labels[row]
            );
            // A predictor is always on the processor, and so has the bits of a batch there.
            if row % labels.len().div_ceil(ALONE) == 0 && self.model.option("device") == Some("cpu")
            {
                let mut alone = vec![0.0; values.len()];
                predictor.evaluate(data.row(row), self.output(), &mut alone).unwrap();
                let label = predictor.predict(data.row(row)).unwrap();
                let is_same = alone.iter().zip(predicted).all(|(a, b)| a.to_bits() == b.to_bits());
                require!(
                    findings,
                    OneRow,
                    is_same && label == labels[row],
                    "{what} {row} scores {alone:?} alone, and {predicted} in a batch"
                );
            }
        }
    }

    /// The label that the functions' `values` give, unless changes within `doubts` could alter it.
    fn label(&self, values: ArrayView1<'_, f64>, doubts: ArrayView1<'_, f64>) -> Option<f64> {
        let classes = self.model.classes();
        let has_signs = values.iter().zip(doubts).all(|(value, &doubt)| value.abs() > doubt);
        if values.len() == 1 {
            let labels = if classes.is_empty() { &[-1.0, 1.0] } else { classes };
            return has_signs.then(|| labels[usize::from(values[0] > 0.0)]);
        }
        let (mut scores, mut doubts) = (values.to_owned(), doubts.to_owned());
        if is_pairwise(self.model) {
            has_signs.then_some(())?;
            // For each class, its votes and the sum of its scores.
            let mut tally = Array2::<f64>::zeros((classes.len(), 2));
            for ((first, second), &value) in pairs(self.model).zip(values) {
                tally[[if value > 0.0 { second } else { first }, 0]] += 1.0;
                tally[[first, 1]] -= value;
                tally[[second, 1]] += value;
            }
            let most = largest(tally.column(0).to_vec());
            scores = tally.map_axis(Axis(1), |t| if t[0] == most { t[1] } else { f64::MIN });
            // A sum s breaks ties as s/(1 + |s|) beside the votes, and so loses digits if it is huge.
            let lost = |s: f64| ROUNDING * classes.len() as f64 * (1.0 + s.abs()).powi(2);
            doubts = tally.column(1).mapv(|sum| doubts.sum() + lost(sum));
        }
        let best = argmax(&scores);
        let trails = |v: usize| v == best || scores[v] + doubts[v] < scores[best] - doubts[best];
        (0..classes.len()).all(trails).then(|| classes[best])
    }
}

pub fn is_pairwise(model: &Model) -> bool {
    matches!(model.machine(), CSvc | L2Svc | NuSvc)
        && model.classes().len() > 2
        && model.option("multiclass") == Some("one-vs-one")
}

/// The classes of one-vs-one's functions.
pub fn pairs(model: &Model) -> impl Iterator<Item = (usize, usize)> + use<> {
    let count = model.classes().len();
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
}

/// An option's value in the fit, set or by default.
pub fn number(model: &Model, name: &str) -> f64 {
    model.option(name).unwrap().parse().unwrap()
}

/// The largest magnitude.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| value.abs().max(most))
}
