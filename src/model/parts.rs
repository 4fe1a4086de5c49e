//! What a model is made of.

use crate::Result;
use crate::base::settings::Settings;
use crate::data::classes::Classes;
use crate::data::imputation::Imputation;
use crate::data::scaling::Scaling;
use crate::data::schema::Schema;
use crate::engine::Expansion;
use crate::kernel::Kernel;
use crate::model::head::{Calibrated, Decision, Head, Residuals};
use crate::model::report::Report;

/// All that a model is.
#[derive(Clone)]
pub struct Parts {
    /// The machine, and the options that it was given.
    pub settings: Settings,
    /// With every parameter resolved.
    pub kernel: Kernel,
    /// What missing cells become, before anything else sees them.
    pub imputation: Imputation,
    /// Applied to the support vectors and to new rows alike. Weights have it built in.
    pub scaling: Scaling,
    /// How the training file was read.
    pub schema: Schema,
    /// The shape of the training data.
    pub shape: Shape,
    /// Empty unless the machine classifies.
    pub classes: Classes,
    /// A name for each function, if the rows had several labels each. Otherwise it is empty.
    pub targets: Vec<String>,
    /// The functions.
    pub expansion: Expansion,
    /// What keeps their values' digits.
    pub precision: Precision,
    /// From the functions' values to a label.
    pub head: Head,
    /// From scores to probabilities.
    pub calibration: Option<Calibrated>,
    /// For each target of a regression that has intervals.
    pub residuals: Vec<Residuals>,
    /// What the settings say of thresholds and intervals. A model reads it from them as it is made.
    pub decision: Decision,
    /// Some of the kernel's values, if it has callbacks and the model is from a release that kept them.
    pub probes: Vec<Probe>,
    /// How the fit went.
    pub report: Report,
}

/// Two support vectors by their positions, and the kernel's value for them.
pub type Probe = (usize, usize, f64);

/// The shape of the training data.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Counting those of weight 0.
    pub rows: usize,
    /// For a precomputed kernel, as many as the rows.
    pub columns: usize,
    /// Whether `columns` is only the largest that was seen.
    pub open_ended: bool,
}

/// What prediction needs to know to keep a model's digits.
#[derive(Clone, Debug, Default)]
pub struct Precision {
    /// The factor by which the fit's tolerance shrank with its scores, if that is known.
    pub scale: Option<f64>,
    pub centring: Option<Centring>,
}

/// The same functions about other centres. A linear kernel's offsets can be so large for columns that lie
/// far from 0 that they keep none of a score's digits, and these keep all.
#[derive(Clone, Debug)]
pub struct Centring {
    /// Some columns, rising, and their centres.
    pub centres: Vec<(u32, f64)>,
    pub offsets: Vec<f64>,
}

impl Parts {
    /// These parts around other functions, of which nothing is known yet.
    pub(crate) fn with_expansion(&self, expansion: Expansion) -> Self {
        Self {
            settings: self.settings.clone(),
            kernel: self.kernel.clone(),
            scaling: self.scaling.clone(),
            schema: self.schema.clone(),
            shape: self.shape,
            classes: self.classes.clone(),
            expansion,
            precision: Precision::default(),
            head: self.head.clone(),
            calibration: self.calibration.clone(),
            imputation: self.imputation.clone(),
            targets: self.targets.clone(),
            residuals: self.residuals.clone(),
            decision: self.decision.clone(),
            probes: Vec::new(),
            report: Report::default(),
        }
    }

    /// What the model has that the files of LIBSVM and LIBLINEAR have no place for, if anything.
    pub(crate) fn addition(&self) -> Option<&'static str> {
        let additions = [
            (self.imputation.is_on(), "the values that fill missing cells"),
            (!self.targets.is_empty(), "several labels for each row"),
            (self.decision.score_threshold.is_some(), "a threshold"),
        ];
        additions.into_iter().find(|addition| addition.0).map(|addition| addition.1)
    }

    /// The scaling and the offsets with which the functions are evaluated.
    pub(crate) fn centred(&self) -> Result<(Scaling, &[f64])> {
        Ok(match &self.precision.centring {
            _ if self.report.weights_only => (Scaling::None, &self.expansion.offsets),
            Some(Centring { centres, offsets }) => (self.scaling.centred(centres)?, offsets),
            None => (self.scaling.clone(), &self.expansion.offsets),
        })
    }
}
