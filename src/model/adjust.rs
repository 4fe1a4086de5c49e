//! Changing a model's thresholds, intervals and device without a new fit.

use crate::Machine;
use crate::base::error::{Result, bail, ensure};
use crate::base::options::{self, OptionSpec};
use crate::base::settings::exact_text;
use crate::model::parts::Parts;
use crate::model::trained::Model;

impl Model {
    /// This model with another value of `positive-class`, `threshold`, `score-threshold`, `interval` or
    /// `device`. Those need no new fit. Either threshold replaces the other, and a new positive class changes
    /// no label. A saved model does not keep its device.
    ///
    /// ```
    /// # use mercer::{Data, Examples, Machine, Params};
    /// let data = Data::dense(ndarray::array![[-2.0], [-1.0], [1.0], [2.0]])?;
    /// let model = Params::new(Machine::CSvc).fit(Examples::labelled(&data, &[0.0, 0.0, 1.0, 1.0]))?;
    /// assert_eq!(model.with_option("score-threshold", "-5")?.predict(&data)?, [1.0; 4]);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn with_option(&self, name: &str, value: &str) -> Result<Self> {
        let mut parts = self.parts().clone();
        parts.settings.set(OptionSpec::find(name)?.name, value)?;
        let Parts { settings, calibration, classes, decision, .. } = &mut parts;
        match (name, calibration) {
            ("threshold", Some(calibration)) => {
                settings.unset(options::SCORE_THRESHOLD);
                calibration.threshold = settings.get(options::THRESHOLD);
            }
            ("threshold", None) => bail!(
                InvalidOption,
                "threshold is a probability, but the model has none; use score-threshold, or train with the option calibration, such as platt"
            ),
            ("score-threshold", calibration) => {
                settings.unset(options::THRESHOLD);
                calibration.iter_mut().for_each(|calibration| calibration.threshold = None);
            }
            // It only names the anomalies.
            ("positive-class", _)
                if matches!(self.machine(), Machine::OneClass | Machine::Density) => {}
            ("positive-class", calibration) => {
                if (classes.positive(settings)? == Some(0)) != decision.is_first_positive {
                    if let Some(threshold) = decision.score_threshold {
                        settings
                            .set(options::SCORE_THRESHOLD.name, &exact_text(0.0 - threshold))?;
                    }
                    if let Some(threshold) =
                        calibration.as_mut().and_then(|with| with.threshold.as_mut())
                    {
                        *threshold = (1.0 - *threshold).max(f64::MIN_POSITIVE);
                        settings.set(options::THRESHOLD.name, &exact_text(*threshold))?;
                    }
                }
            }
            ("interval", _) => ensure!(
                !parts.residuals.is_empty(),
                InvalidOption,
                "the model has no held-out residuals to make intervals from; train it with the option interval"
            ),
            ("device", _) => {}
            _ => bail!(
                InvalidOption,
                "{name} cannot change without a new fit; only positive-class, threshold, score-threshold, interval and device can"
            ),
        }
        Self::from_parts(parts)
    }
}
