//! Reading the options that shape a model's answers but not its functions.

use crate::base::error::{Result, bail, ensure};
use crate::base::options;
use crate::model::head::{Decision, Residuals};
use crate::model::parts::Parts;

impl Decision {
    pub(super) fn of(parts: &Parts) -> Result<Self> {
        let Parts { settings, classes, .. } = parts;
        let score_threshold = settings.get(options::SCORE_THRESHOLD);
        let has_threshold = parts.calibration.as_ref().is_some_and(|with| with.threshold.is_some());
        ensure!(
            !(has_threshold && score_threshold.is_some()),
            InvalidOption,
            "threshold and score-threshold are both set; choose one"
        );
        ensure!(
            classes.len() <= 2 || !(has_threshold || score_threshold.is_some()),
            InvalidOption,
            "{} is for two classes, but there are {}",
            if has_threshold { "threshold" } else { "score-threshold" },
            classes.len()
        );
        let positive =
            settings.get(options::POSITIVE_CLASS).and_then(|class| classes.named(&class));
        let half_widths = match settings.get(options::INTERVAL) {
            Some(level) => {
                parts.residuals.iter().map(|of| of.half_width(level)).collect::<Result<_>>()?
            }
            None => Vec::new(),
        };
        Ok(Self { is_first_positive: positive == Some(0), score_threshold, half_widths })
    }

    /// The score at which the label changes.
    pub(super) fn boundary(&self) -> f64 {
        self.score_threshold.map_or(0.0, |at| if self.is_first_positive { -at } else { at })
    }
}

impl Residuals {
    fn half_width(&self, level: f64) -> Result<f64> {
        match self.0.iter().find(|(_, covered)| *covered >= level) {
            Some(&(size, _)) => Ok(size),
            None => bail!(
                InvalidOption,
                "interval is {level}, but the training rows are too few to promise more than {:.4}",
                (self.0.last().map_or(0.0, |last| last.1) * 1e4).floor() / 1e4
            ),
        }
    }
}
