//! The bounds of a trained classifier.

use std::f64::consts::LN_2;

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::progress::Observer;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::kernel::input::Input;
use crate::model::Parts;
use crate::theory::embedding::{Embedding, work};
use crate::theory::{Bound, check_delta};
use crate::{Examples, Machine, Model, Output, Result};

const AS_TRAINED: &str =
    "the bounds need the rows, labels and weights that the model was trained on";

impl Model {
    /// Every bound that applies to this classifier, given the `examples` that it was trained on. Each
    /// may fail with probability `delta`.
    ///
    /// | Bound | Applies to |
    /// |---|---|
    /// | [`countable`](Bound::countable) | a model over features with no training error; its prior is 2^−(its file's bits) |
    /// | [`vc`](Bound::vc) | two classes, and a kernel whose VC dimension is known |
    /// | [`margin`](Bound::margin) | two classes, and no sigmoid kernel or negative coef0 |
    /// | [`support-vectors`](Bound::support_vectors) | every classifier |
    ///
    /// `observer` is called about every 100 ms on this thread, and can cancel.
    ///
    /// ```
    /// # use mercer::{Data, Examples, Machine, Params};
    /// # let data = Data::dense(ndarray::array![[-2.0], [-1.0], [1.0], [2.0]])?;
    /// let examples = Examples::labelled(&data, &[0.0, 0.0, 1.0, 1.0]);
    /// let model = Params::new(Machine::CSvc).with("kernel", "linear")?.fit(examples)?;
    /// for bound in model.bounds(examples, 0.05, None)? {
    ///     assert_eq!(bound.is_vacuous(), bound.name != "support-vectors", "{bound}");
    /// }
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn bounds(
        &self,
        examples: Examples<'_>,
        delta: f64,
        observer: Option<Observer<'_>>,
    ) -> Result<Vec<Bound>> {
        check_delta(delta)?;
        ensure!(
            self.parts().targets.is_empty() && self.parts().decision.score_threshold.is_none(),
            Unsupported,
            "the bounds are for a classifier of one label that has no score-threshold"
        );
        let data = self.conform(examples.data)?;
        let examples = Examples { data: &data, ..examples };
        Pool::run(
            self.parts().settings.get(options::THREADS),
            work(examples.data),
            observer,
            |pool| {
                let training_fit = TrainingFit::new(self, examples, None, pool)?;
                let bounds = [
                    training_fit.countable(delta)?,
                    training_fit.vc(delta)?,
                    training_fit.margin(delta)?,
                ];
                Ok(bounds.into_iter().flatten().chain([training_fit.support_vectors()?]).collect())
            },
        )
    }
}

/// How a classifier did on its training rows.
pub struct TrainingFit<'a> {
    model: &'a Model,
    examples: Examples<'a>,
    weights: Vec<f64>,
    rows: f64,
    training_error: f64,
    /// The share of rows that are wrong or inside the margin.
    margin_error: f64,
    /// The rows' radius in feature space, if the margin bound applies.
    pub radius: Option<f64>,
}

impl<'a> TrainingFit<'a> {
    /// The `radius` is worked out unless it is given.
    pub fn new(
        model: &'a Model,
        examples: Examples<'a>,
        mut radius: Option<f64>,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let (machine, report) = (model.machine(), model.report());
        ensure!(
            machine.is_margin_classifier(),
            Unsupported,
            "the bounds are for support vector classifiers, not {machine}"
        );
        ensure!(
            !report.approximate && !report.weights_only,
            Unsupported,
            "the bounds need a model with all its support vectors, as it was fitted"
        );
        let Some(problem) = report.problems.first() else {
            bail!(Unsupported, "the model has no report of its fit, as Mercer did not train it");
        };
        let Some(labels) = examples.labels else {
            bail!(InvalidData, "no labels were given, but {AS_TRAINED}");
        };
        let weights = counts(examples)?;
        check_training_rows(model, examples)?;
        let Parts { kernel, scaling, settings, classes, .. } = model.parts();
        if radius.is_none() && classes.len() == 2 && !kernel.is_suspect() {
            let rows = weighted_rows(&weights)?;
            let embedding = Embedding::new(kernel, scaling, examples.data, rows, pool)?;
            radius = Some(embedding.radius(settings, pool)?);
        }

        let width = model.width(Output::Scores)?;
        let mut scores = memory::filled(0.0, labels.len() * width)?;
        model.evaluate_rows(examples.data, &|row| row, &[Output::Scores], &mut scores, pool)?;
        // A row on the margin is there only within the tolerance, which nu-svc divides by its ρ.
        let tolerance = settings.get(options::TOLERANCE)
            / Some(problem.rho_or_epsilon).filter(|&rho| rho > 0.0).unwrap_or(1.0);
        let (mut wrong, mut inside) = (0.0, 0.0);
        for row in weighted_rows(&weights)? {
            let Some(class) = classes.position(labels[row]) else {
                bail!(InvalidData, "the model has no class {}, but {AS_TRAINED}", labels[row]);
            };
            let (is_right, lead) = standing(&scores[row * width..][..width], class);
            wrong += weights[row] * f64::from(!is_right);
            inside += weights[row] * f64::from(!is_right || lead / unit(machine) < 1.0 - tolerance);
        }
        let rows: f64 = weights.iter().sum();
        let (training_error, margin_error) = (wrong / rows, inside / rows);
        let training_fit =
            Self { model, examples, weights, rows, training_error, margin_error, radius };
        // At the optimum, only a support vector can be wrong.
        ensure!(
            wrong <= training_fit.support_weight() || !report.converged || tolerance >= 1.0,
            InvalidData,
            "the model has more errors on these rows than support vectors, but {AS_TRAINED}"
        );
        Ok(training_fit)
    }

    /// A file states its own length, so no model's file begins another's, and by Kraft's inequality the
    /// weights 2^−bits sum to at most 1. A model that points to the caller's objects is not all in its file.
    fn countable(&self, delta: f64) -> Result<Option<Bound>> {
        if self.training_error > 0.0 || Input::of(self.model.kernel())? != Input::Features {
            return Ok(None);
        }
        let bits = 8 * self.model.contents()?.size();
        let prior = format!("The model's prior weight is 2^−{bits}, from the bits in its file.");
        Ok(Some(
            self.qualified(
                Bound::by_surprise(self.rows, bits as f64 * LN_2, delta)?.assuming(prior),
            ),
        ))
    }

    pub fn vc(&self, delta: f64) -> Result<Option<Bound>> {
        let dimension = self.vc_dimension()?.filter(|_| self.model.classes().len() == 2);
        let bound =
            dimension.map(|dimension| Bound::vc(self.rows, self.training_error, dimension, delta));
        Ok(bound.transpose()?.map(|bound| self.qualified(self.with_fixed_kernel(bound))))
    }

    pub fn margin(&self, delta: f64) -> Result<Option<Bound>> {
        let Some(radius) = self.radius else { return Ok(None) };
        let (machine, reported) = (self.model.machine(), self.model.report().problems[0].margin);
        // Two all-in-one functions are each other's negatives, so ‖w₁ − w₀‖² = 2 Σ ‖w_u‖².
        let margin =
            reported * unit(machine) / if machine.is_all_in_one() { 2f64.sqrt() } else { 1.0 };
        let dimension = self.vc_dimension()?.unwrap_or(f64::INFINITY);
        let mut bound =
            Bound::margin(self.rows, self.margin_error, radius, margin, dimension, delta)?;
        if !self.model.kernel().is_known_valid() {
            bound = bound.assuming("The kernel is positive semi-definite.");
        }
        Ok(Some(self.qualified(self.with_fixed_kernel(bound))))
    }

    fn support_vectors(&self) -> Result<Bound> {
        let mut bound = Bound::support_vectors(self.rows, self.support_weight())?;
        if !self.model.report().converged {
            bound = bound.bending("The fit converged, whereas this one did not.");
        }
        if self.model.machine() == Machine::NuSvc {
            bound = bound.bending("C stays fixed, whereas at a fixed nu it depends on the rows.");
        }
        if self.model.kernel().is_suspect() {
            bound =
                bound.bending("The kernel is positive semi-definite, whereas this one may not be.");
        }
        Ok(self.qualified(self.with_fixed_kernel(bound)))
    }

    fn support_weight(&self) -> f64 {
        self.model.support_indices().iter().map(|&row| self.weights[row]).sum::<f64>() + 0.0
    }

    fn vc_dimension(&self) -> Result<Option<f64>> {
        self.model.kernel().vc_dimension(self.model.columns())
    }

    fn with_fixed_kernel(&self, bound: Bound) -> Bound {
        bound.assuming("The kernel, the scaling and the options count as fixed, even if these rows set or tuned them.")
    }

    /// With what every bound of this model has to add.
    fn qualified(&self, mut bound: Bound) -> Bound {
        if self.weights.iter().any(|&weight| weight > 1.0) {
            bound = bound.assuming("A row of weight w stands for w independent draws.");
        }
        if self.model.parts().calibration.is_some() {
            bound = bound.assuming("Labels come from the scores, and not from their calibration.");
        }
        match self.examples.groups {
            Some(_) => bound.bending("Rows of one group are independent, which they seldom are."),
            None => bound,
        }
    }
}

/// The lead over the other class at which a row is on the margin.
fn unit(machine: Machine) -> f64 {
    if machine == Machine::LeeLinWahba { 2.0 } else { 1.0 }
}

/// Whether a row's `scores` choose its `class`, and that class's lead over the best other.
fn standing(scores: &[f64], class: usize) -> (bool, f64) {
    let scores = if let &[only] = scores { &[0.0, only] } else { scores };
    let best = |others: &[f64]| others.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let (own, before, after) = (scores[class], best(&scores[..class]), best(&scores[class + 1..]));
    (own > before && own >= after, own - before.max(after))
}

/// The rows' weights, which must be numbers of copies.
pub fn counts(examples: Examples<'_>) -> Result<Vec<f64>> {
    examples.check()?;
    let weights = examples.all_weights()?;
    match weights.iter().position(|weight| weight.fract() != 0.0) {
        Some(row) => bail!(
            Unsupported,
            "the bounds count independent draws, so weights must be whole numbers, but row {row} (counting from 0) has {}; leave the weights out to count each row once",
            weights[row]
        ),
        None => Ok(weights),
    }
}

/// Checks as much as a model remembers: the shape of its training data, and its support vectors.
fn check_training_rows(model: &Model, examples: Examples<'_>) -> Result<()> {
    let (data, input) = (examples.data, Input::of(model.kernel())?);
    ensure!(
        data.rows() == model.training_rows(),
        InvalidData,
        "there are {} rows, not {}, but {AS_TRAINED}",
        data.rows(),
        model.training_rows()
    );
    let columns = (!data.is_open_ended()).then_some(data.columns());
    model.check_input(input, [data.is_objects(), data.has_strings()], data.rows(), columns)?;
    for (vector, &row) in model.support_indices().iter().enumerate() {
        let (kept, given) = (model.support_vectors().row(vector), data.row(row));
        ensure!(
            if input == Input::Features {
                kept.content() == given.content()
            } else {
                kept.id == given.id
            },
            InvalidData,
            "row {row} (counting from 0) differs from the model's copy of it, but {AS_TRAINED}"
        );
    }
    Ok(())
}
