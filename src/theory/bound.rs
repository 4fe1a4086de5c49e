//! The bounds as formulas.

use std::fmt;

use crate::Result;
use crate::base::settings::exact_text;
use crate::theory::{check, check_count, check_delta, check_non_negative};

const INDEPENDENT: &str =
    "The rows are independent draws from the distribution that new rows will come from.";

/// An upper bound on how often a classifier errs, with what it assumes and what it was worked out from.
/// It displays as a paragraph. [`Model::bounds`](crate::Model::bounds) gives a model's.
///
/// ```
/// let bound = mercer::Bound::vc(10_000.0, 0.02, 10.0, 0.05)?;
/// assert!(bound.value < 0.12 && !bound.is_vacuous() && !bound.is_estimate);
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bound {
    /// `countable`, `vc`, `margin` or `support-vectors`.
    pub name: &'static str,
    /// The bound. It is infinite where the VC dimension is not below the number of rows.
    pub value: f64,
    /// Whether one of the assumptions is known not to hold exactly, so that the value is only a guide.
    pub is_estimate: bool,
    /// What the value bounds, as a sentence.
    pub statement: String,
    /// What must be true for the statement to hold, a sentence each.
    pub assumptions: Vec<String>,
    /// The number of training rows.
    pub rows: f64,
    /// The probability, over samples, that the bound fails.
    pub delta: Option<f64>,
    /// The share of training rows that are wrong or, for `margin`, wrong or inside the margin.
    pub training_error: Option<f64>,
    /// The VC dimension that was used.
    pub vc_dimension: Option<f64>,
    /// The radius of the smallest ball around the rows in feature space.
    pub radius: Option<f64>,
    /// `1/‖w‖`
    pub margin: Option<f64>,
}

impl Bound {
    /// `(ln(1/prior) + ln(1/delta)) / rows`, for a classifier with no training error that had the weight
    /// `prior` in a countable class.
    pub fn countable(rows: f64, prior: f64, delta: f64) -> Result<Self> {
        check("prior", prior, prior > 0.0 && prior <= 1.0, "above 0 and at most 1")?;
        let premise =
            "The prior weights sum to at most 1, and were fixed before the rows were seen.";
        Ok(Self::by_surprise(rows, -prior.ln(), delta)?.assuming(premise))
    }

    /// [`countable`](Self::countable), given `ln(1/prior)`, as a model's prior is below any `f64`.
    pub(super) fn by_surprise(rows: f64, surprise: f64, delta: f64) -> Result<Self> {
        let bound = Self::on_risk("countable", rows, 0.0, delta, (surprise - delta.ln()) / rows)?;
        Ok(bound.assuming("The classifier makes no error on the training rows."))
    }

    /// Vapnik's `training_error + √((h (ln(2n/h) + 1) − ln(delta/4)) / n)`, for n `rows` and two classes.
    /// The `vc_dimension` h may be infinite.
    pub fn vc(rows: f64, training_error: f64, vc_dimension: f64, delta: f64) -> Result<Self> {
        check_vc_dimension(vc_dimension)?;
        let capacity = vc_dimension * ((2.0 * rows / vc_dimension).ln() + 1.0);
        let value = match vc_dimension < rows {
            true => training_error + ((capacity + 4f64.ln() - delta.ln()) / rows).sqrt(),
            false => f64::INFINITY,
        };
        let bound = Self::on_risk("vc", rows, training_error, delta, value)?;
        Ok(Self { vc_dimension: Some(vc_dimension), ..bound }.assuming(
            "There are two classes, and the set of classifiers was fixed before the rows were seen.",
        ))
    }

    /// The [`vc`](Self::vc) bound at the dimension `min(⌈radius²/margin²⌉ + 1, vc_dimension)`, where
    /// `vc_dimension` is the kernel's, or infinite. It is always an estimate.
    ///
    /// `training_error` must count the rows inside the margin too. Otherwise any classifier could
    /// claim a wide margin by shrinking its scores.
    pub fn margin(
        rows: f64,
        training_error: f64,
        radius: f64,
        margin: f64,
        vc_dimension: f64,
        delta: f64,
    ) -> Result<Self> {
        check_non_negative("radius", radius)?;
        check_non_negative("margin", margin)?;
        check_vc_dimension(vc_dimension)?;
        let by_margin = if radius == 0.0 { 0.0 } else { (radius / margin).powi(2).ceil() };
        let bound = Self::vc(rows, training_error, vc_dimension.min(by_margin + 1.0), delta)?;
        let bound = Self { name: "margin", radius: Some(radius), margin: Some(margin), ..bound };
        Ok(bound.assuming("Rows inside the margin count as training errors.").bending(
            "The margin and the radius were fixed beforehand, whereas they are measured on the rows.",
        ))
    }

    /// `support_vectors / rows`, which bounds the leave-one-out error.
    pub fn support_vectors(rows: f64, support_vectors: f64) -> Result<Self> {
        check_count("rows", rows, 1.0)?;
        check_count("support-vectors", support_vectors, 0.0)?;
        check("support-vectors", support_vectors, support_vectors <= rows, "at most the rows")?;
        let value = support_vectors / rows;
        let statement = format!(
            "The leave-one-out error is at most {}. On average over samples this bounds the risk at one row fewer, but it is no promise about one model.",
            rounded_up(value)
        );
        Ok(Self::new("support-vectors", rows, value, statement).assuming(
            "Each fit is at its exact optimum with the same options, and a score of 0 is no error.",
        ))
    }

    /// Whether the value is 1 or more, and so says nothing.
    pub fn is_vacuous(&self) -> bool {
        self.value >= 1.0
    }

    fn new(name: &'static str, rows: f64, value: f64, statement: String) -> Self {
        Self {
            name,
            value,
            is_estimate: false,
            statement,
            assumptions: vec![INDEPENDENT.to_owned()],
            rows,
            delta: None,
            training_error: None,
            vc_dimension: None,
            radius: None,
            margin: None,
        }
    }

    fn on_risk(name: &'static str, rows: f64, error: f64, delta: f64, value: f64) -> Result<Self> {
        check_count("rows", rows, 1.0)?;
        check("training-error", error, (0.0..=1.0).contains(&error), "from 0 to 1")?;
        check_delta(delta)?;
        let statement = match value.is_finite() {
            true => format!(
                "With probability at least 1 − {}, the risk is at most {}.",
                exact_text(delta),
                rounded_up(value)
            ),
            false => {
                "There is no bound, as the VC dimension is not below the number of rows.".into()
            }
        };
        let bound = Self::new(name, rows, value, statement);
        Ok(Self { delta: Some(delta), training_error: Some(error), ..bound })
    }

    pub(super) fn assuming(mut self, assumption: impl Into<String>) -> Self {
        self.assumptions.push(assumption.into());
        self
    }

    /// With an assumption that is known not to hold.
    pub(super) fn bending(self, assumption: &str) -> Self {
        Self { is_estimate: true, ..self.assuming(assumption) }
    }

    /// Each figure's name in JSON and in C, and its value if this bound has one.
    #[doc(hidden)]
    pub fn figures(&self) -> [(&'static str, Option<f64>); 6] {
        [
            ("rows", Some(self.rows)),
            ("delta", self.delta),
            ("training_error", self.training_error),
            ("vc_dimension", self.vc_dimension),
            ("radius", self.radius),
            ("margin", self.margin),
        ]
    }

    /// The value, with its marks, such as `1.2034 (vacuous, an estimate)`.
    #[doc(hidden)]
    pub fn marked_value(&self) -> String {
        let marks = match (self.is_vacuous(), self.is_estimate) {
            (true, true) => " (vacuous, an estimate)",
            (true, false) => " (vacuous)",
            (false, true) => " (an estimate)",
            (false, false) => "",
        };
        rounded_up(self.value) + marks
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = self.figures().into_iter().filter_map(|(name, value)| {
            let short: f64 = format!("{:.3e}", value?).parse().ok()?;
            let value = value.filter(|value| value.fract() == 0.0).unwrap_or(short);
            Some(format!("{} {}", name.replace('_', " ").replace("vc", "VC"), exact_text(value)))
        });
        writeln!(f, "{} bound: {}\n  {}", self.name, self.marked_value(), self.statement)?;
        write!(f, "  From: {}.\n  Assumes:", figures.collect::<Vec<_>>().join(", "))?;
        self.assumptions.iter().try_for_each(|assumption| write!(f, "\n  - {assumption}"))
    }
}

fn check_vc_dimension(dimension: f64) -> Result<()> {
    if dimension == f64::INFINITY { Ok(()) } else { check_count("vc-dimension", dimension, 1.0) }
}

/// Four places, and never less than the `bound` but for its last bits.
fn rounded_up(bound: f64) -> String {
    format!("{:.4}", (bound * 1e4 * (1.0 - 4.0 * f64::EPSILON)).ceil() / 1e4)
}
