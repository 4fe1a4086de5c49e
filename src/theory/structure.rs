//! Structural risk minimisation: from a nested family of machines, the one with the smallest bound.

use std::ops::ControlFlow;
use std::time::Instant;

use crate::base::error::{bail, ensure};
use crate::base::options;
use crate::base::progress::Observer;
use crate::base::threads::Pool;
use crate::data::examples::weighted_rows;
use crate::theory::embedding::work;
use crate::theory::risk::{TrainingFit, counts};
use crate::theory::{Bound, check_delta};
use crate::{Error, Examples, Model, Params, Progress, Result, machine};

/// What [`Params::minimize_risk`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StructuralRisk {
    /// For each value, the smaller of its `vc` and `margin` bounds.
    pub bounds: Vec<Bound>,
    /// The position of the smallest bound, or of the first such.
    pub best_index: usize,
    /// The model at that value. Its report warns if even its bound is vacuous.
    pub model: Model,
}

impl Params {
    /// Fits a two-class model at each of the rising `values` of `option`, which is `degree` or `C`, and
    /// keeps the one with the smallest bound on its risk. The values share `delta` equally, so that the
    /// winner's bound allows for its having been chosen.
    ///
    /// `observer` is called about every 100 ms on this thread, and can cancel.
    ///
    /// ```
    /// # use mercer::{Data, Examples, Machine, Params};
    /// let x = ndarray::Array2::from_shape_fn((400, 1), |(row, _)| row as f64 / 100.0 - 2.0);
    /// let labels: Vec<f64> = x.iter().map(|x| f64::from(x.abs() > 1.0)).collect();
    /// let data = Data::dense(x.view())?;
    /// let params = Params::new(Machine::CSvc).with("kernel", "polynomial(coef0=1)")?;
    /// let examples = Examples::labelled(&data, &labels);
    /// let found = params.minimize_risk(examples, "degree", &[1.0, 2.0, 3.0, 4.0], 0.05, None)?;
    /// assert_eq!(found.model.option("degree"), Some("2"));
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn minimize_risk(
        &self,
        examples: Examples<'_>,
        option: &str,
        values: &[f64],
        delta: f64,
        mut observer: Option<Observer<'_>>,
    ) -> Result<StructuralRisk> {
        check_delta(delta)?;
        let family = self.family(option, values)?;
        check_two_classes(examples)?;
        let (members, started) = (values.len() as f64, Instant::now());
        let (mut bounds, mut best) = (Vec::<Bound>::new(), None::<(usize, Model)>);
        let (mut radius, mut iterations) = (None, 0);
        for (member, params) in family.iter().enumerate() {
            let mut report = |own: &Progress| {
                let whole = Progress {
                    fraction: (member as f64 + own.fraction) / members,
                    iterations: iterations + own.iterations,
                    seconds: started.elapsed().as_secs_f64(),
                    ..*own
                };
                observer.as_mut().map_or(ControlFlow::Continue(()), |observer| observer(&whole))
            };
            let threads = self.settings.get(options::THREADS);
            let (model, bound, last) =
                Pool::run(threads, work(examples.data), Some(&mut report), |pool| {
                    let model = machine::fit(params, examples, pool)?;
                    let training_fit = TrainingFit::new(&model, examples, radius, pool)?;
                    // C does not move the rows in feature space.
                    radius = training_fit.radius.filter(|_| option == "C");
                    let bound = smallest_bound(&training_fit, delta / members)?;
                    Ok((model, bound, pool.monitor().progress()))
                })?;
            // Quick fits end before their first report is due.
            if report(&last).is_break() {
                return Err(Error::Cancelled);
            }
            iterations += last.iterations;
            if best.as_ref().is_none_or(|(best, _)| bound.value < bounds[*best].value) {
                best = Some((member, model));
            }
            bounds.push(bound);
        }

        let Some((best, model)) = best.filter(|(best, _)| bounds[*best].value.is_finite()) else {
            bail!(
                Unsupported,
                "at every {option} the VC dimension is at least the number of rows, so the bounds cannot choose; use cross-validation"
            );
        };
        let mut parts = model.into_parts();
        parts.report.warnings.extend(bounds[best].is_vacuous().then(|| {
            format!("even the smallest bound is vacuous, so it is a weak reason for this {option}; cross-validation chooses better")
        }));
        Ok(StructuralRisk { bounds, best_index: best, model: Model::from_parts(parts)? })
    }

    /// These options at each of the `values` of `option`.
    fn family(&self, option: &str, values: &[f64]) -> Result<Vec<Self>> {
        let machine = self.machine();
        ensure!(
            machine.is_margin_classifier(),
            InvalidOption,
            "the bounds are for support vector classifiers, not {machine}"
        );
        ensure!(
            ["degree", "C"].contains(&option),
            InvalidOption,
            "a nested family varies degree or C, not `{option}`"
        );
        ensure!(
            !self.settings.is_set_by_name(option),
            InvalidOption,
            "{option} is set, but the family varies it"
        );
        ensure!(
            !values.is_empty() && values.is_sorted_by(|a, b| a < b),
            InvalidOption,
            "a nested family needs one or more rising values of {option}, but has {values:?}"
        );
        let member = |&value: &f64| {
            let mut params = self.clone();
            params.set_number(option, value).map(|()| params)
        };
        values.iter().map(member).collect()
    }
}

fn check_two_classes(examples: Examples<'_>) -> Result<()> {
    let (rows, labels) = (weighted_rows(&counts(examples)?)?, examples.labels);
    let classes = labels.map(|labels| examples.classes_among(labels, &rows));
    match classes.transpose()?.map(|classes| classes.len()) {
        Some(count @ 3..) => bail!(
            Unsupported,
            "the VC bounds are for two classes, but there are {count}; use cross-validation"
        ),
        _ => Ok(()),
    }
}

fn smallest_bound(training_fit: &TrainingFit<'_>, delta: f64) -> Result<Bound> {
    let bounds = [training_fit.vc(delta)?, training_fit.margin(delta)?];
    match bounds.into_iter().flatten().min_by(|a, b| a.value.total_cmp(&b.value)) {
        Some(bound) => Ok(bound),
        None => bail!(
            Unsupported,
            "the kernel has neither a known VC dimension nor a feature space, so no bound applies"
        ),
    }
}
